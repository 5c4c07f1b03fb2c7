//! Which of a library's code is the interpreter's plumbing, for which Python's frames stand in.

use super::library::Library;
use object::elf::{STB_LOCAL, STT_FUNC};
use std::ops::Range;

const EVAL: &[u8] = b"_PyEval_EvalFrameDefault";
/// How the names begin of work that a line of Python does not explain, and of the libraries that some builds link in.
const KEPT: [&str; 24] = [
    "gc_collect",
    "_PyGC_Collect",
    "take_gil",
    "list_sort_impl",
    "sre_ucs",
    "sre_search",
    "deflate",
    "inflate",
    "longest_match",
    "crc32",
    "adler32",
    "BZ2_",
    "lzma_",
    "ZSTD_",
    "sqlite3",
    "SSL_",
    "ssl3_",
    "EVP_",
    "BN_",
    "sha256_block",
    "sha512_block",
    "XML_Parse",
    "mpd_q",
    "ffi_call",
];

pub struct Plumbing {
    pub eval: Range<u64>,
    /// Sorted.
    pub ranges: Vec<Range<u64>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Owner {
    Interpreter,
    Host,
    Kept,
}

/// None for a static function, whose name says nothing.
fn owner(name: &[u8], is_local: bool) -> Option<Owner> {
    let begins = |start: &str| name.first() == start.as_bytes().first() && name.starts_with(start.as_bytes());
    if KEPT.into_iter().any(begins) {
        Some(Owner::Kept)
    } else if begins("PyInit_") {
        None
    } else if begins("Py") || begins("_Py") {
        Some(Owner::Interpreter)
    } else {
        (!is_local || begins("_Z") || begins("_R")).then_some(Owner::Host)
    }
}

/// `code` is all of the library's.
pub fn of(library: &Library, code: Range<u64>) -> Plumbing {
    let (is_alone, mut eval, mut functions) = (library.is_alone(), 0..0, Vec::new());
    library.each_symbol(|name, entry| {
        let range = entry.address..entry.address.saturating_add(entry.size);
        if name == EVAL {
            eval = range.clone();
        }
        let owner = (entry.kind == STT_FUNC).then(|| owner(name, entry.binding == STB_LOCAL)).flatten();
        functions
            .extend(owner.filter(|&owner| !is_alone || owner == Owner::Kept).map(|owner| (range, owner)));
    });
    if is_alone {
        functions.extend([code.start, code.end].map(|edge| (edge..edge, Owner::Interpreter)));
    }
    functions.sort_by_key(|(range, _)| (range.start, range.end));
    Plumbing { eval, ranges: ranges(&functions) }
}

/// The linker keeps each library's code together, so what lies between two of the interpreter's functions is its own too.
fn ranges(functions: &[(Range<u64>, Owner)]) -> Vec<Range<u64>> {
    let mut ranges = Vec::new();
    for run in functions.split(|(_, owner)| *owner == Owner::Host) {
        let mut own = run.iter().filter(|(_, owner)| *owner == Owner::Interpreter).map(|(range, _)| range);
        let Some(first) = own.next() else { continue };
        let (mut start, end) = (first.start, own.next_back().unwrap_or(first).end);
        for (kept, _) in run.iter().filter(|(range, owner)| *owner == Owner::Kept && range.start < end) {
            ranges.push(start..kept.start);
            start = start.max(kept.end);
        }
        ranges.push(start..end);
    }
    ranges.retain(|range| !range.is_empty());
    ranges
}
