//! The flame graph as one page that holds its style, script and data, and may load nothing else.

use super::graph::Graph;
use super::page_data;
use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};
use std::io::Write;

const BODY: &str = include_str!("page/body.html");
const STYLE: &str = concat!(
    include_str!("page/theme.css"),
    include_str!("page/controls.css"),
    include_str!("page/graph.css"),
    include_str!("page/table.css")
);

/// Each imports only from those above it. They become one module, so their top-level names must differ.
const MODULES: [&str; 13] = [
    include_str!("page/dom.js"),
    include_str!("page/data.js"),
    include_str!("page/totals.js"),
    include_str!("page/frames.js"),
    include_str!("page/search.js"),
    include_str!("page/wording.js"),
    include_str!("page/layout.js"),
    include_str!("page/paint.js"),
    include_str!("page/graph.js"),
    include_str!("page/graph_input.js"),
    include_str!("page/picker.js"),
    include_str!("page/table.js"),
    include_str!("page/main.js"),
];

pub fn write(graph: &Graph, out: &mut dyn Write) -> Result<()> {
    let (title, data, script) = (graph.title(), page_data::json(graph)?, script());
    let policy = format!(
        "default-src 'none'; script-src {}; style-src {}; base-uri 'none'; form-action 'none'; \
         require-trusted-types-for 'script'",
        allowance(&script),
        allowance(STYLE)
    );
    Ok(writeln!(
        out,
        r#"<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title>
<style>{STYLE}</style>
</head>
<body>
{BODY}<script id="data" type="application/json">{data}</script>
<script type="module">{script}</script>
</body>
</html>"#
    )?)
}

/// The modules without their imports, each of which takes one line.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    lines.filter(|line| !line.starts_with("import ")).flat_map(|line| [line, "\n"]).collect()
}

/// Lets this text, and no other, be a script or a style.
fn allowance(text: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(Sha256::digest(text)))
}
