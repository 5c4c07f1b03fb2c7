//! The symbols of a file, as binutils reads them.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::sync::{LazyLock, Mutex};

#[derive(Debug, Default)]
pub struct Symbol {
    /// Any of them will do.
    pub names: Vec<String>,
    range: Range<u64>,
}

pub struct Binary {
    pub build_id: Vec<u8>,
    /// The offset in the file and the address of the segment with the code.
    code: (u64, u64),
    /// Functions, PLT entries and ranges of .eh_frame, each by its start. The first that has an address names it.
    tables: [BTreeMap<u64, Symbol>; 3],
    rest: Symbol,
}

impl Binary {
    /// `name` is what the mapping calls it.
    pub fn read(path: &Path, name: &str) -> &'static Self {
        static KNOWN: LazyLock<Mutex<HashMap<String, &'static Binary>>> = LazyLock::new(Mutex::default);
        let mut known = KNOWN.lock().unwrap();
        known.entry(name.into()).or_insert_with(|| Box::leak(Box::new(Self::parse(path, name))))
    }

    fn parse(path: &Path, name: &str) -> Self {
        let headers = rows("readelf -nlW", path);
        let id = headers.iter().find(|row| row.iter().any(|word| word == "ID:")).unwrap().last().unwrap();
        let segment = headers.iter().find(|row| row[0] == "LOAD" && row.contains(&"E".into())).unwrap();
        let debug_file = format!("/usr/lib/debug/.build-id/{}/{}.debug", &id[..2], &id[2..]);
        let functions = functions(path, Path::new(&debug_file));
        let file = name.rsplit('/').next().unwrap();
        let (plt, frames) = (plt_entries(path, &functions), frames(path, file));
        Self {
            build_id: (0..id.len()).step_by(2).map(|at| hex(&id[at..at + 2]) as u8).collect(),
            code: (hex(&segment[1]), hex(&segment[2])),
            tables: [functions, plt, frames],
            rest: Symbol { names: vec![format!("[{}]", file.trim_matches(['[', ']']))], range: 0..0 },
        }
    }

    pub fn symbol_at(&self, file_offset: u64) -> &Symbol {
        let address = file_offset - self.code.0 + self.code.1;
        let mut nearest = self.tables.iter().filter_map(|table| Some(table.range(..=address).next_back()?.1));
        nearest.find(|symbol| symbol.range.contains(&address)).unwrap_or(&self.rest)
    }
}

pub fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16)
        .unwrap_or_else(|_| panic!("{text} is not a number"))
}

/// The words of each line that a tool prints.
fn rows(command: &str, path: &Path) -> Vec<Vec<String>> {
    let mut words = command.split(' ');
    let mut tool = Command::new(words.next().unwrap());
    let output =
        tool.args(words).arg(path).env("LC_ALL", "C").env_remove("DEBUGINFOD_URLS").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    let rows = text.lines().map(|line| line.split_whitespace().map(String::from).collect::<Vec<_>>());
    rows.filter(|row| !row.is_empty()).collect()
}

fn functions(path: &Path, debug_file: &Path) -> BTreeMap<u64, Symbol> {
    let mut functions = BTreeMap::<u64, Symbol>::new();
    for row in [path, debug_file].into_iter().flat_map(|file| rows("readelf -sWC --sym-base=16", file)) {
        if row.len() >= 8 && ["FUNC", "IFUNC"].contains(&&*row[3]) && row[6] != "UND" {
            let (start, name) = (hex(&row[1]), row[7..].join(" "));
            let symbol = functions.entry(start).or_default();
            symbol.range = start..symbol.range.end.max(start + hex(&row[2]));
            for name in spellings(&name) {
                if !symbol.names.contains(&name) {
                    symbol.names.push(name);
                }
            }
        }
    }
    // One without a size reaches to the next, or to the end of its section.
    let sections = rows("objdump -hw", path).into_iter().filter(|row| row.iter().any(|word| word == "CODE"));
    let ends = sections.map(|row| hex(&row[3]) + hex(&row[2]));
    let mut borders: Vec<u64> = functions.keys().copied().chain(ends).collect();
    borders.sort();
    for (start, symbol) in functions.iter_mut().filter(|(_, symbol)| symbol.range.is_empty()) {
        symbol.range.end = *borders.get(borders.partition_point(|border| border <= start)).unwrap_or(start);
    }
    functions
}

/// Without a compiler's suffix such as `.cold` and glibc's prefix for its own calls, and with them.
fn spellings(name: &str) -> [String; 2] {
    let name = name.split(['@', '(']).next().unwrap();
    [name.split('.').next().unwrap().trim_start_matches("__GI_").into(), name.into()]
}

/// An entry begins with a jump through the GOT, and is named by the relocation of that slot.
fn plt_entries(path: &Path, functions: &BTreeMap<u64, Symbol>) -> BTreeMap<u64, Symbol> {
    let mut slots = HashMap::new();
    for row in rows("readelf -rWC", path).into_iter().filter(|row| row.len() > 3) {
        let names = match &*row[2] {
            "R_X86_64_JUMP_SLOT" | "R_X86_64_GLOB_DAT" => {
                vec![row[4].split(['@', '(']).next().unwrap().into()]
            }
            "R_X86_64_IRELATIVE" => {
                functions.get(&hex(&row[3])).map_or(Vec::new(), |found| found.names.clone())
            }
            _ => continue,
        };
        slots.insert(hex(&row[0]), names);
    }
    let mut entries = BTreeMap::<u64, Symbol>::new();
    let (mut entry, mut landing_pad) = (None, None);
    for row in rows("objdump -dw -j .plt -j .plt.sec -j .plt.got", path) {
        let Some(address) = row[0].strip_suffix(':').and_then(|text| u64::from_str_radix(text, 16).ok())
        else {
            entry = entry.filter(|_| row[0] != "Disassembly");
            continue;
        };
        let slot = row.iter().skip_while(|&word| word != "#").nth(1);
        if let Some(names) = slot.and_then(|slot| slots.get(&hex(slot))) {
            let start = *entry.insert(landing_pad.unwrap_or(address));
            let names = names.iter().map(|name| format!("{name}@plt")).collect();
            entries.insert(start, Symbol { names, range: start..start });
        }
        landing_pad = row.contains(&"endbr64".into()).then_some(address);
        if let Some(start) = entry {
            let length = row[1..].iter().take_while(|word| word.len() == 2).count();
            entries.get_mut(&start).unwrap().range.end = address + length as u64;
        }
    }
    entries
}

fn frames(path: &Path, file: &str) -> BTreeMap<u64, Symbol> {
    let rows = rows("readelf -wN -wf", path);
    let ranges = rows.iter().filter_map(|row| row.last()?.strip_prefix("pc=")?.split_once(".."));
    let symbol = |range: Range<u64>| Symbol { names: vec![format!("{file}+{:#x}", range.start)], range };
    ranges.map(|(start, end)| (hex(start), symbol(hex(start)..hex(end)))).collect()
}
