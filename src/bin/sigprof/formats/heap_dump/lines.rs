//! The forms of line before a dump's maps.

use anyhow::{Context, Result, bail};

const GPERFTOOLS_START: &str = "heap profile:";
/// The mean number of bytes between samples follows. It is also all of jemalloc's first line.
const SAMPLED: &str = "heap_v2/";

/// Objects and their bytes.
pub type Amount = [u64; 2];

#[derive(Clone, Copy)]
pub struct Totals {
    pub live: Amount,
    pub allocated: Amount,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Writer {
    /// It counts every allocation.
    HeapProfiler,
    /// Its samples and its growth. Both repeat what is live in the place of what was allocated.
    Tcmalloc,
    Jemalloc,
}

pub struct Header {
    pub writer: Writer,
    /// The mean number of bytes between samples, or 0 if the numbers are exact.
    pub interval: u64,
}

pub enum Line<'a> {
    /// Of gperftools. The text is the addresses.
    Record(Totals, &'a str),
    /// Of jemalloc, as is what follows.
    Stack(&'a str),
    /// For the last stack, or for the whole dump if there has been none.
    AllThreads(Totals),
    OneThread,
    Blank,
    MapsFollow,
}

pub fn is_start(bytes: &[u8]) -> bool {
    let bytes = bytes.trim_ascii_start();
    bytes.starts_with(GPERFTOOLS_START.as_bytes()) || bytes.starts_with(SAMPLED.as_bytes())
}

impl Header {
    pub fn parse(line: &str) -> Result<Self> {
        const DAMAGED: &str = "the header of its heap dump is damaged";
        let (writer, kind) = match line.strip_prefix(GPERFTOOLS_START) {
            Some(rest) => (Writer::Tcmalloc, record(rest).context(DAMAGED)?.1.trim()),
            None => (Writer::Jemalloc, line),
        };
        if let Some(interval) = kind.strip_prefix(SAMPLED) {
            return Ok(Self { writer, interval: interval.parse().ok().context(DAMAGED)? });
        }
        match kind {
            "heapprofile" => Ok(Self { writer: Writer::HeapProfiler, interval: 0 }),
            "growth" => Ok(Self { writer, interval: 0 }),
            _ if kind.starts_with("heap/") => {
                bail!("it is Go's heap profile as text, which has no maps; take it without debug=1")
            }
            _ => bail!("it is a heap dump of the unknown kind {:?}", format!("{kind:.40}")),
        }
    }
}

impl<'a> Line<'a> {
    /// `line` has been trimmed.
    pub fn parse(line: &'a str, writer: Writer) -> Option<Self> {
        match line {
            "" => Some(Self::Blank),
            "MAPPED_LIBRARIES:" | "--- Memory map: ---" => Some(Self::MapsFollow),
            _ if writer != Writer::Jemalloc => {
                record(line).map(|(totals, stack)| Self::Record(totals, stack))
            }
            _ if line.starts_with('@') => Some(Self::Stack(&line[1..])),
            _ => match line.strip_prefix('t')?.split_once(':')? {
                ("*", rest) => Some(Self::AllThreads(totals(rest)?.0)),
                (thread, _) => thread.parse::<u64>().ok().map(|_| Self::OneThread),
            },
        }
    }
}

/// The totals, and what follows their `@`.
fn record(text: &str) -> Option<(Totals, &str)> {
    let (totals, rest) = totals(text)?;
    Some((totals, rest.trim_start().strip_prefix('@')?))
}

/// `OBJECTS: BYTES [OBJECTS: BYTES]`, and the rest.
fn totals(text: &str) -> Option<(Totals, &str)> {
    let amount = |text: &str| {
        let (objects, bytes) = text.split_once(':')?;
        Some([objects.trim().parse().ok()?, bytes.trim().parse().ok()?])
    };
    let (live, rest) = text.split_once('[')?;
    let (allocated, rest) = rest.split_once(']')?;
    Some((Totals { live: amount(live)?, allocated: amount(allocated)? }, rest))
}
