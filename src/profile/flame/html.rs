//! The flame graph as one page that holds its style, script and data, and may load nothing else.

use super::data::Data;
use super::title;
use crate::profile::Profile;

/// The page's policy runs only the script and style with these hashes. After a change, a test prints the new ones.
const SCRIPT_HASH: &str = "sha256-dsoVifUZ8U+2e6t8KRknieQm4c4mGaLfgsBUNMVyMwM=";
const STYLE_HASH: &str = "sha256-9TvRiMMc2Z/it9Lnx+0nyEWu0JX+Z+Hg69l1VHrqgXo=";

const BODY: &str = include_str!("page/body.html");
const STYLE: &str = concat!(
    include_str!("page/theme.css"),
    include_str!("page/controls.css"),
    include_str!("page/graph.css"),
    include_str!("page/table.css")
);

/// Each imports only from those above it. They become one module, so their top-level names must differ.
const MODULES: &str = concat!(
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
);

/// Of the default sample type of one profile, or of the change from the first to the second.
pub fn page(profiles: &[&Profile]) -> String {
    let data = Data::of(profiles);
    let (title, script) = (title(data.sides.len() == 2), script());
    let policy = format!(
        "default-src 'none'; script-src '{SCRIPT_HASH}'; style-src '{STYLE_HASH}'; base-uri 'none'; \
         form-action 'none'; require-trusted-types-for 'script'"
    );
    format!(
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
</html>
"#
    )
}

/// The modules without their imports, each of which takes one line.
fn script() -> String {
    let lines = MODULES.lines();
    lines.filter(|line| !line.starts_with("import ")).flat_map(|line| [line, "\n"]).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use base64::prelude::{BASE64_STANDARD, Engine};
    use sha2::{Digest, Sha256};

    #[test]
    fn the_hashes_are_those_of_the_script_and_the_style() {
        let hash = |text: &str| format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(text)));
        assert_eq!([hash(&script()), hash(STYLE)], [SCRIPT_HASH, STYLE_HASH], "put the left ones in html.rs");
    }
}
