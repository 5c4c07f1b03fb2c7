//! The profile as JSON for the page's script. `page/data.js` describes the fields.

use super::{MARKERS, ROOT_NAME};
use crate::shared::text::printable;
use std::fmt::{self, Display, Formatter, Write};

/// A process by its name and by its name with its id, then a thread likewise.
pub type Place = [String; 4];
/// For a part of a place that is not known.
pub const UNNAMED: &str = "(unnamed)";

/// It is shown as JSON that holds no `<`, so nothing in it can end or comment out a script element.
#[derive(Default)]
pub struct Data<'a> {
    pub metric: &'a str,
    pub unit: &'a str,
    pub names: Vec<&'a str>,
    pub node_names: Vec<u32>,
    pub caller_distances: Vec<u32>,
    pub places: Vec<Place>,
    pub sides: Vec<Vec<u64>>,
}

impl Display for Data<'_> {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let fields: [(&str, &dyn Display); 9] = [
            ("metric", &Text(self.metric)),
            ("unit", &Text(self.unit)),
            ("rootName", &Text(ROOT_NAME)),
            (
                "markers",
                &list(MARKERS.iter().map(|&(name, meaning)| list([name, meaning].into_iter().map(Text)))),
            ),
            ("names", &list(self.names.iter().map(|name| Text(name)))),
            ("nodeNames", &list(self.node_names.iter())),
            ("callerDistances", &list(self.caller_distances.iter())),
            ("places", &list(self.places.iter().map(|place| list(place.iter().map(|part| Text(part)))))),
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
