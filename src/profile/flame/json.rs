//! The page's data as JSON. It holds no `<`, so nothing in it can end or comment out a script element.

use super::data::Data;
use super::{MARKERS, ROOT_NAME};
use crate::profile::text::printable;
use std::fmt::{self, Display, Formatter, Write};

impl Display for Data<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let fields: [(&str, &dyn Display); 9] = [
            ("metric", &Text(&self.metric.name)),
            ("unit", &Text(&self.metric.unit)),
            ("rootName", &Text(ROOT_NAME)),
            (
                "markers",
                &list(MARKERS.iter().map(|&(name, meaning)| list([name, meaning].into_iter().map(Text)))),
            ),
            ("names", &list(self.names.iter().map(|name| Text(name)))),
            ("nodeNames", &list(self.node_names.iter())),
            ("callerDistances", &list(self.caller_distances.iter())),
            ("places", &list(self.threads.iter().map(|titles| list(titles.iter().map(|part| Text(part)))))),
            ("sides", &list(self.sides.iter().map(|side| list(side.iter())))),
        ];
        for (index, (key, value)) in fields.into_iter().enumerate() {
            write!(out, "{}\"{key}\":{value}", if index == 0 { '{' } else { ',' })?;
        }
        out.write_char('}')
    }
}

fn list(items: impl Iterator<Item = impl Display> + Clone) -> impl Display {
    fmt::from_fn(move |out| {
        out.write_char('[')?;
        for (index, item) in items.clone().enumerate() {
            write!(out, "{}{item}", if index == 0 { "" } else { "," })?;
        }
        out.write_char(']')
    })
}

struct Text<'a>(&'a str);

impl Display for Text<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        out.write_char('"')?;
        // No control character is left for JSON to escape.
        printable(self.0).chars().try_for_each(|character| match character {
            '"' | '\\' => write!(out, "\\{character}"),
            '<' => out.write_str(r"\u003c"),
            _ => out.write_char(character),
        })?;
        out.write_char('"')
    }
}
