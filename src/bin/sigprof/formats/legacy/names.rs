//! Names for addresses: the list that begins the symbolized form, and our own comments among the maps.

use super::words::hex;
use crate::formats::source::Source;
use crate::formats::{limits, one_line};
use anyhow::{Result, ensure};
use foldhash::HashMap;
use std::io::{self, Write};

pub const LIST_START: &[u8] = b"--- symbol";
const LIST_END: &str = "--- profile";
/// Go's pprof drops the start of a line that looks like a log's, unless a bracket comes first.
const COMMENT_START: &str = "# [name] ";
/// Go's pprof refuses a line of 64 KiB.
const MAX_COMMENT_CHARACTERS: usize = 8000;
const INLINED: &str = "--";

/// For each address its functions, innermost first.
#[derive(Default)]
pub struct AddressNames {
    names: HashMap<u64, Vec<String>>,
    count: usize,
}

impl AddressNames {
    /// Reads up to the binary part.
    pub fn read_list(&mut self, source: &mut Source) -> Result<()> {
        loop {
            let line = source.line(|byte| byte == b'\n')?;
            ensure!(!line.is_empty(), "it has a list of symbols, but no CPU profile after it");
            if line.trim_ascii() == LIST_END.as_bytes() {
                return Ok(());
            }
            self.add(line, split_inlined)?;
        }
    }

    /// Other lines are ignored.
    pub fn add_comment(&mut self, line: &[u8]) -> Result<()> {
        line.strip_prefix(COMMENT_START.as_bytes())
            .map_or(Ok(()), |rest| self.add(rest, |name| vec![name.into()]))
    }

    fn add(&mut self, line: &[u8], split: fn(&str) -> Vec<String>) -> Result<()> {
        let mut words = line.trim_ascii().splitn(2, u8::is_ascii_whitespace);
        let address = words.next().and_then(|word| hex(word.strip_prefix(b"0x")?));
        if let Some((address, text)) = address.zip(words.next()) {
            let names = split(&String::from_utf8_lossy(text.trim_ascii()));
            self.count += names.len();
            self.names.insert(address, names);
        }
        limits::check_entries(self.count, "names")
    }

    pub fn take(&mut self, address: u64) -> Vec<String> {
        self.names.remove(&address).unwrap_or_default()
    }
}

/// The file has them outermost first.
fn split_inlined(text: &str) -> Vec<String> {
    let mut names = Vec::new();
    let mut start = 0;
    for (index, _) in text.match_indices(INLINED) {
        let name = &text[start..index];
        if name != "operator" && !name.ends_with("::operator") {
            names.push(name);
            start = index + INLINED.len();
        }
    }
    names.push(&text[start..]);
    names.into_iter().rev().map(without_address).filter(|name| !name.is_empty()).map(String::from).collect()
}

/// `google-pprof` adds a function's address to its name, as in `main<0000000000401040>`.
fn without_address(name: &str) -> &str {
    match name.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')) {
        Some((bare, address)) if matches!(address.len(), 8 | 16) && hex(address.as_bytes()).is_some() => bare,
        _ => name,
    }
}

pub fn write_list<'a>(names: impl Iterator<Item = (u64, &'a str)>, out: &mut dyn Write) -> io::Result<()> {
    out.write_all(LIST_START)?;
    writeln!(out)?;
    for (address, name) in names {
        // Twice, for three dashes in a row.
        let name = one_line(name).replace(INLINED, "- -").replace(INLINED, "- -");
        writeln!(out, "{address:#018x} {name}")?;
    }
    writeln!(out, "---\n{LIST_END}")
}

pub fn write_comment(address: u64, name: &str, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "{COMMENT_START}{address:#x} {:.MAX_COMMENT_CHARACTERS$}", one_line(name))
}
