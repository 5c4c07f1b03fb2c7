//! The records of a dump, as Linux's `tools/perf/util/jitdump.h` defines them.
//!
//! The JIT may be writing the file, so it is read and not mapped, and a last record that is cut off is left out.

use crate::profile::jit_file::refuse;
use std::ffi::CStr;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

const MAGIC: u32 = 0x4a69_5444;
const VERSIONS: [u32; 2] = [1, 2];
const HEADER_BYTES: usize = 40;
const HAS_CPU_TIMESTAMPS: u64 = 1;
/// V8 leaves this in the header's padding, and moves its lines by the size of the ELF header that perf will add.
const V8_MARK: u32 = 0xdead_beef;
const V8_LINE_SHIFT: u64 = 0x40;

const LOAD: u32 = 0;
const MOVE: u32 = 1;
const LINES: u32 = 2;
/// The fixed parts of records.
const PREFIX_BYTES: usize = 16;
const LOAD_BYTES: usize = 56;
const MOVE_BYTES: usize = 64;
const LINES_BYTES: usize = 32;
const LINE_BYTES: usize = 16;

/// Longer names and paths are cut, and a longer table of lines is not used.
const MAX_NAME_BYTES: u64 = 1024;
const MAX_LINES_BYTES: u64 = 4 << 20;

/// Names and lines are given by where they lie in the file, since few are ever needed.
pub enum Record {
    Load {
        code: Range<u64>,
        index: u64,
        name: Range<u64>,
    },
    Move {
        code: Range<u64>,
        index: u64,
    },
    /// It comes before the load of the code that begins at `start`.
    Lines {
        start: u64,
        table: LineTable,
    },
    Other,
}

pub struct LineTable {
    count: u64,
    place: Range<u64>,
}

/// It holds up to the next one's address.
pub struct SourceLine {
    pub address: u64,
    pub file: Rc<str>,
    pub number: u32,
}

pub struct Records {
    reader: BufReader<File>,
    offset: u64,
    length: u64,
    line_shift: u64,
    pub has_monotonic_times: bool,
}

fn half(bytes: &[u8], at: usize) -> u32 {
    u32::from_ne_bytes(std::array::from_fn(|index| bytes[at + index]))
}

fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_ne_bytes(std::array::from_fn(|index| bytes[at + index]))
}

fn text(bytes: &[u8]) -> Rc<str> {
    String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_NAME_BYTES as usize)]).into()
}

impl Records {
    pub fn new(file: File, length: u64) -> io::Result<Self> {
        if length < HEADER_BYTES as u64 {
            return refuse("it has no header; a JIT may write the file only when it exits");
        }
        let (mut reader, mut header) = (BufReader::with_capacity(1 << 16, file), [0; HEADER_BYTES]);
        reader.read_exact(&mut header)?;
        let (version, offset) = (half(&header, 4), u64::from(half(&header, 8)));
        if half(&header, 0) != MAGIC || offset < HEADER_BYTES as u64 {
            return refuse("it is not a jitdump of this kind of machine");
        } else if !VERSIONS.contains(&version) {
            return refuse(format!("its version, {version}, is not known"));
        }
        reader.seek_relative(offset as i64 - HEADER_BYTES as i64)?;
        let line_shift = if half(&header, 16) == V8_MARK { V8_LINE_SHIFT } else { 0 };
        let has_monotonic_times = word(&header, 32) & HAS_CPU_TIMESTAMPS == 0;
        Ok(Self { reader, offset, length, line_shift, has_monotonic_times })
    }

    /// With its time. None at the end.
    pub fn read(&mut self) -> io::Result<Option<(u64, Record)>> {
        let (start, mut bytes) = (self.offset, [0; MOVE_BYTES]);
        if start + PREFIX_BYTES as u64 > self.length {
            return Ok(None);
        }
        self.reader.read_exact(&mut bytes[..PREFIX_BYTES])?;
        let (kind, end) = (half(&bytes, 0), start + u64::from(half(&bytes, 4)));
        let fixed = match kind {
            LOAD => LOAD_BYTES,
            MOVE => MOVE_BYTES,
            LINES => LINES_BYTES,
            _ => PREFIX_BYTES,
        };
        let (rest, damage) =
            (start + fixed as u64..end, || io::Error::other(format!("it is damaged at byte {start}")));
        let rest_bytes = end.checked_sub(rest.start).ok_or_else(damage)?;
        if end > self.length {
            return Ok(None);
        }
        self.reader.read_exact(&mut bytes[PREFIX_BYTES..fixed])?;
        self.reader.seek_relative(rest_bytes as i64)?;
        self.offset = end;
        let code = |at| {
            let (first, size) = (word(&bytes, at), word(&bytes, at + 8));
            first.checked_add(size).map(|end| first..end).ok_or_else(damage)
        };
        let record = match kind {
            // The code itself follows the name.
            LOAD if word(&bytes, 40) >= rest_bytes => return Err(damage()),
            LOAD => Record::Load { code: code(32)?, index: word(&bytes, 48), name: rest },
            MOVE => Record::Move { code: code(40)?, index: word(&bytes, 56) },
            LINES => Record::Lines {
                start: word(&bytes, 16),
                table: LineTable { count: word(&bytes, 24), place: rest },
            },
            _ => Record::Other,
        };
        Ok(Some((word(&bytes, 8), record)))
    }

    fn bytes(&self, part: &Range<u64>, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; most.min(part.end - part.start) as usize];
        self.reader.get_ref().read_exact_at(&mut bytes, part.start).map(|()| bytes)
    }

    pub fn name(&self, part: &Range<u64>) -> io::Result<Rc<str>> {
        let bytes = self.bytes(part, MAX_NAME_BYTES)?;
        Ok(text(bytes.split(|&byte| byte == 0).next().unwrap_or_default()))
    }

    /// In the order of their addresses. Empty if any makes no sense: Node.js 20 writes freed memory for some paths.
    pub fn lines(&self, table: &LineTable, code: &Range<u64>) -> io::Result<Vec<SourceLine>> {
        const SAME_FILE: &[u8] = b"\xff";
        let bytes = self.bytes(&table.place, MAX_LINES_BYTES)?;
        let (mut rest, mut file) = (&bytes[..], (&[][..], Rc::<str>::from("")));
        let line = |_| {
            let (fixed, after) = rest.split_at_checked(LINE_BYTES)?;
            let path = CStr::from_bytes_until_nul(after).ok()?.to_bytes();
            rest = &after[path.len() + 1..];
            if ![SAME_FILE, file.0].contains(&path) {
                str::from_utf8(path).ok().filter(|path| !path.contains(char::is_control))?;
                file = (path, text(path));
            }
            let (address, number) = (word(fixed, 0).wrapping_sub(self.line_shift), half(fixed, 8) as i32);
            let line = SourceLine { address, file: file.1.clone(), number: number.max(0) as u32 };
            (code.start..=code.end).contains(&address).then_some(line)
        };
        let mut lines: Vec<_> = (0..table.count).map(line).collect::<Option<_>>().unwrap_or_default();
        lines.sort_by_key(|line| line.address);
        Ok(lines)
    }
}
