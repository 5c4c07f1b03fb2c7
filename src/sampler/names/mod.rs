//! Frames that have a name in place of an address: a JIT's functions, or a virtual machine's methods.
//!
//! Names are only added, and last as long as the process, through every profile and into a forked child.
//! Any thread or handler may do anything here at any time. No memory is mapped before the first name.

mod labels;
mod strings;

pub use labels::{LabelSet, MAX_LABELS};
pub use strings::{MAX_STRING_BYTES, StringId};

use crate::base::sparse::{Sparse, Zeroed};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

pub const MAX_NAMES: usize = 1 << 22;
/// Above the aliases of modules and below the kernel. The low half alone is above any guest's code too.
const FIRST_FRAME: u64 = 0x2000_0000_f000_0000;
/// A frame is in the middle of its bytes, so it can be moved by one either way.
const FRAME_BYTES: u64 = 8;
const PER_SEGMENT: usize = 1 << 16;
/// No function's name begins with it.
const LINE_MARK: u32 = u32::from_ne_bytes(*b"\0at\0");

/// An array with a place for each name.
pub type PerName<T> = Sparse<T, PER_SEGMENT, { MAX_NAMES / PER_SEGMENT }>;

struct Entry {
    /// 0 until the name is defined. It publishes the other two.
    function: AtomicU32,
    file: AtomicU32,
    line: AtomicU32,
}

// SAFETY: integers.
unsafe impl Zeroed for Entry {}

static ENTRIES: PerName<Entry> = Sparse::new();
static RESERVED: AtomicU32 = AtomicU32::new(0);
static DEFINED: AtomicU32 = AtomicU32::new(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameId(u32);

#[derive(Clone, Copy)]
pub struct Name {
    pub function: StringId,
    pub file: Option<StringId>,
    /// 0 if it is not known.
    pub line: u32,
}

impl NameId {
    /// The word that stands for it in a trace, as the leaf or as a caller.
    #[inline]
    pub fn frame(self) -> u64 {
        FIRST_FRAME + u64::from(self.0) * FRAME_BYTES + FRAME_BYTES / 2
    }

    #[inline]
    pub fn of_frame(frame: u64) -> Option<Self> {
        Self::from_index((frame.wrapping_sub(FIRST_FRAME) / FRAME_BYTES) as usize)
    }

    /// Below `MAX_NAMES`.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn from_index(index: usize) -> Option<Self> {
        (index < MAX_NAMES).then_some(Self(index as u32))
    }

    /// None until it has been defined.
    pub fn get(self) -> Option<Name> {
        let Entry { function, file, line } = ENTRIES.get(self.index())?;
        let function = StringId::new(function.load(Acquire))?;
        Some(Name { function, file: StringId::new(file.load(Relaxed)), line: line.load(Relaxed) })
    }
}

/// None once there are `MAX_NAMES`.
pub fn reserve() -> Option<NameId> {
    let next = |count: u32| NameId::from_index(count as usize).map(|_| count + 1);
    RESERVED.fetch_update(Relaxed, Relaxed, next).ok().map(NameId)
}

/// Call it once for an id, before or after its frame is used. `file` may be empty. Longer strings than
/// `MAX_STRING_BYTES` are cut. False if there is no room, and the frame then stays unnamed.
pub fn define(id: NameId, function: &[u8], file: &[u8], line: u32) -> bool {
    let file = if file.is_empty() { None } else { strings::intern(file) };
    strings::intern(function).and_then(|function| set(id, Name { function, file, line })).is_some()
}

fn set(id: NameId, name: Name) -> Option<()> {
    let entry = ENTRIES.reach(id.index())?;
    entry.file.store(name.file.map_or(0, StringId::number), Relaxed);
    entry.line.store(name.line, Relaxed);
    entry.function.store(name.function.number(), Release);
    DEFINED.fetch_add(1, Release);
    Some(())
}

/// A defined name with no file or line. The same text always gives the same one.
pub fn of_function(function: &[u8]) -> Option<NameId> {
    let function = strings::intern(function)?;
    once(function, Name { function, file: None, line: 0 })
}

/// The same for a line of a function. `file` may be empty.
pub fn of_line(function: &[u8], file: &[u8], line: u32) -> Option<NameId> {
    let file = if file.is_empty() { None } else { Some(strings::intern(file)?) };
    let function = strings::intern(function)?;
    let key = [LINE_MARK, function.number(), file.map_or(0, StringId::number), line].map(u32::to_ne_bytes);
    once(strings::intern(key.as_flattened())?, Name { function, file, line })
}

/// The name that the key's note has, which is defined now if there is none.
fn once(key: StringId, name: Name) -> Option<NameId> {
    let note = key.note()?;
    let mut noted = note.load(Acquire);
    if noted == 0 {
        let id = reserve()?;
        set(id, name)?;
        noted = note.compare_exchange(0, id.0 + 1, AcqRel, Acquire).err().unwrap_or(id.0 + 1);
    }
    Some(NameId(noted - 1))
}

/// How many ids there are.
pub fn reserved() -> usize {
    RESERVED.load(Relaxed) as usize
}

/// How many names have been defined.
pub fn defined() -> u32 {
    DEFINED.load(Acquire)
}
