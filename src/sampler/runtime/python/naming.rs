//! From a code object and an instruction to the word for its function, file and line.
//!
//! The text is copied at once, since the object may be freed. Its address may then come again, and those of its
//! strings too. So the cache goes by the contents.

use super::chain::Call;
use super::layout::Layout;
use super::line_table;
use super::memory::{Care, Memory};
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

/// It lasts for one sample.
pub struct Namer<'a, 'b> {
    layout: &'a Layout,
    memory: &'a mut Memory<'b>,
    texts: &'a mut Texts,
    /// The string and its key. A caller is often in the same file.
    last_file: (u64, u64),
}

impl<'a, 'b> Namer<'a, 'b> {
    pub fn new(layout: &'a Layout, memory: &'a mut Memory<'b>, texts: &'a mut Texts) -> Self {
        Self { layout, memory, texts, last_file: (0, 0) }
    }

    /// With whether it was in the cache.
    #[inline(always)]
    pub fn name_of(&mut self, call: &Call) -> Option<(NameId, bool)> {
        // With a constant, each read is one instruction.
        let (code, key) = if call.care == Care::Direct {
            self.read_code(call, Care::Direct)
        } else {
            self.read_carefully(call)
        }?;
        let (set, tag) = (&CACHE[(key >> (u64::BITS - SETS.ilog2())) as usize], (key | 1) << NAME_BITS);
        let entry = set.iter().map(|entry| entry.load(Acquire) ^ tag).find(|&entry| entry < MAX_NAMES as u64);
        if let Some(entry) = entry {
            return Some((NameId::from_index(entry as usize)?, true));
        }
        let id = self.read_name(call, &code, key)?;
        set[1].store(set[0].swap(tag | id.index() as u64, Release), Release);
        Some((id, false))
    }

    #[inline(never)]
    fn read_carefully(&mut self, call: &Call) -> Option<(Code, u64)> {
        self.read_code(call, call.care)
    }

    /// With the key of the call's place in it.
    #[inline(always)]
    fn read_code(&mut self, call: &Call, care: Care) -> Option<(Code, u64)> {
        let fields = &self.layout.code;
        let code = Code {
            name: self.memory.word(call.code + fields.name, care)?,
            file: self.memory.word(call.code + fields.file, care)?,
            line_table: self.memory.word(call.code + fields.line_table, care)?,
            first_line: self.memory.int(call.code + fields.first_line, care)?,
        };
        if self.last_file.0 != code.file {
            self.last_file = (code.file, self.with_string(Key(1), code.file, care)?.0);
        }
        let mut key = self.with_string(Key(self.last_file.1), code.name, care)?;
        key.add(u64::from(call.offset) << 32 | u64::from(code.first_line as u32));
        // An instruction seldom takes more of the table than this.
        let compared = (3 * u64::from(call.offset) + 32).min(MAX_COMPARED_BYTES);
        let table = Units::of_bytes(code.line_table, &self.layout.object, self.memory, care)?;
        table.each_word(compared, self.memory, care, |word| key.add(word))?;
        Some((code, key.0))
    }

    #[inline(always)]
    fn with_string(&mut self, mut key: Key, string: u64, care: Care) -> Option<Key> {
        let text = Units::of_string(string, &self.layout.object, self.memory, care)?;
        text.each_word(MAX_STRING_BYTES as u64, self.memory, care, |word| key.add(word))?;
        Some(key)
    }

    #[cold]
    fn read_name(&mut self, call: &Call, code: &Code, key: u64) -> Option<NameId> {
        let (object, care, Texts([name, file])) =
            (&self.layout.object, self.memory.usual_care(), &mut *self.texts);
        Units::of_string(code.name, object, self.memory, care)?.copy(name, self.memory, care)?;
        Units::of_string(code.file, object, self.memory, care)?.copy(file, self.memory, care)?;
        let table = Units::of_bytes(code.line_table, object, self.memory, care)?;
        let mut is_whole = true;
        let bytes = (0..table.count).map_while(|at| {
            let byte = self.memory.byte(table.address.wrapping_add(at), care);
            is_whole &= byte.is_some();
            byte
        });
        let line = if self.layout.has_frame_objects() {
            line_table::line_in_pairs(bytes, code.first_line, call.offset)
        } else {
            line_table::line_in_locations(bytes, code.first_line, call.offset)
        };
        // A sleeper may have woken and freed it meanwhile.
        if self.memory.stack.is_anothers() {
            self.memory.forget_copies();
            self.last_file = (0, 0);
            is_whole &= self.read_carefully(call)?.1 == key;
        }
        let Texts([name, file]) = &self.texts;
        is_whole.then(|| names::of_line(name.as_bytes(), file.as_bytes(), line.max(0) as u32))?
    }
}
