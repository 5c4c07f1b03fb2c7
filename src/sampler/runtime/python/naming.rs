//! From a code object and an instruction to the word for its function, file and line.
//!
//! The text is copied at once, since the object may be freed. Its address may then come again, and those of its
//! strings too. So the cache goes by the object's version, or by its contents where it has none.

use super::chain::Call;
use super::layout::Layout;
use super::line_table;
use super::memory::Memory;
use super::text::Units;
use crate::base::text::Text;
use crate::sampler::names::{self, MAX_NAMES, MAX_STRING_BYTES, NameId};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Release};

const SETS: usize = 1 << 12;
const WAYS: usize = 2;
const NAME_BITS: u32 = MAX_NAMES.ilog2();
/// More of a line table is not compared.
const MAX_COMPARED_BYTES: u64 = 4096;

/// The low bits of a key, above a name. Anyone may touch it.
static CACHE: [[AtomicU64; WAYS]; SETS] = [const { [const { AtomicU64::new(0) }; WAYS] }; SETS];

/// All zeros is valid.
pub struct Texts([Text<{ MAX_STRING_BYTES + 8 }>; 2]);

struct Code {
    name: u64,
    file: u64,
    line_table: u64,
    first_line: i32,
}

struct Key(u64);

impl Key {
    #[inline(always)]
    fn add(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word) * 0x9e37_79b9_7f4a_7c15;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }
}

/// With whether it was in the cache.
#[inline(always)]
pub fn name_of(
    call: &Call,
    layout: &Layout,
    memory: &mut Memory,
    texts: &mut Texts,
) -> Option<(NameId, bool)> {
    let (fields, care) = (&layout.code, call.care);
    let code = Code {
        name: memory.word(call.code + fields.name, care)?,
        file: memory.word(call.code + fields.file, care)?,
        line_table: memory.word(call.code + fields.line_table, care)?,
        first_line: memory.int(call.code + fields.first_line, care)?,
    };
    let key = key_of(call, &code, layout, memory)?;
    let (set, tag) = (&CACHE[(key >> (u64::BITS - SETS.ilog2())) as usize], (key | 1) << NAME_BITS);
    let entry = set.iter().map(|entry| entry.load(Acquire) ^ tag).find(|&entry| entry < MAX_NAMES as u64);
    if let Some(entry) = entry {
        return Some((NameId::from_index(entry as usize)?, true));
    }
    let id = read_name(call, &code, layout, memory, texts)?;
    // A sleeper may have woken and freed it meanwhile.
    (!memory.stack.is_anothers() || is_unchanged(call, &code, layout, memory, key)).then_some(())?;
    set[1].store(set[0].swap(tag | id.index() as u64, Release), Release);
    Some((id, false))
}

#[inline(always)]
fn key_of(call: &Call, code: &Code, layout: &Layout, memory: &mut Memory) -> Option<u64> {
    let (object, care) = (&layout.object, call.care);
    let version = layout.code.version.map_or(Some(0), |field| memory.int(call.code + field, care))?;
    let mut key = Key(u64::from(call.offset) << 32 | u64::from(code.first_line as u32));
    key.add(1 << 63);
    if version != 0 {
        // Each interpreter counts its versions from the start.
        [call.code, version as u64, code.name, code.file, code.line_table]
            .into_iter()
            .for_each(|it| key.add(it));
    } else {
        for string in [code.name, code.file] {
            Units::of_string(string, object, memory, care)?.each_word(
                MAX_STRING_BYTES as u64,
                memory,
                care,
                |it| key.add(it),
            )?;
        }
        // An instruction seldom takes more of the table than this.
        let compared = (3 * u64::from(call.offset) + 32).min(MAX_COMPARED_BYTES);
        Units::of_bytes(code.line_table, object, memory, care)?
            .each_word(compared, memory, care, |it| key.add(it))?;
    }
    Some(key.0)
}

#[cold]
fn is_unchanged(call: &Call, code: &Code, layout: &Layout, memory: &mut Memory, key: u64) -> bool {
    memory.stack.forget_window();
    key_of(call, code, layout, memory) == Some(key)
        && memory.word(call.code + layout.code.name, call.care) == Some(code.name)
}

#[cold]
fn read_name(
    call: &Call,
    code: &Code,
    layout: &Layout,
    memory: &mut Memory,
    Texts([name, file]): &mut Texts,
) -> Option<NameId> {
    let (object, care) = (&layout.object, memory.usual_care());
    Units::of_string(code.name, object, memory, care)?.copy(name, memory, care)?;
    Units::of_string(code.file, object, memory, care)?.copy(file, memory, care)?;
    let table = Units::of_bytes(code.line_table, object, memory, care)?;
    let mut is_whole = true;
    let bytes = (0..table.count).map_while(|at| {
        let byte = memory.byte(table.address.wrapping_add(at), care);
        is_whole &= byte.is_some();
        byte
    });
    let line = if layout.has_frame_objects() {
        line_table::line_in_pairs(bytes, code.first_line, call.offset)
    } else {
        line_table::line_in_locations(bytes, code.first_line, call.offset)
    };
    names::of_line(name.as_bytes(), file.as_bytes(), line.max(0) as u32).filter(|_| is_whole)
}
