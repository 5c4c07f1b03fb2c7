//! The methods that are active at a call in compiled code, from the tables that HotSpot keeps for deoptimizing.

use super::layout::Tables;
use super::memory::Memory;
use core::cmp::Ordering;

/// An entry of the table of pcs begins with an offset in the code, and the offset of its innermost scope.
const PC_ENTRY_BYTES: u64 = 16;
const PC_ENTRY_SCOPE: u64 = 4;

/// It gives the innermost first.
pub struct Scopes {
    start: u64,
    methods: u64,
    /// 0 after the outermost.
    next: u64,
}

impl Scopes {
    /// None unless the blob has a call that returns to this offset in its code.
    pub fn at(tables: Tables, blob: u64, code_offset: u64, memory: &mut Memory) -> Option<Self> {
        let place = |memory: &mut Memory, base: u64, field| Some(base.wrapping_add(memory.int(blob, field)?));
        let (pcs, pcs_end, start, methods) = match tables {
            Tables::InBlob { pcs, pcs_end, scopes, methods } => {
                let (pcs, pcs_end) = (place(memory, blob, pcs)?, place(memory, blob, pcs_end)?);
                (pcs, pcs_end, memory.word(blob, scopes)?, place(memory, blob, methods)?)
            }
            Tables::Apart { fixed, pcs, scopes, changing, methods } => {
                let (fixed, changing) = (memory.word(blob, fixed)?, memory.word(blob, changing)?);
                let scopes = place(memory, fixed, scopes)?;
                (place(memory, fixed, pcs)?, scopes, scopes, place(memory, changing, methods)?)
            }
        };
        let (mut low, mut high) = (0, pcs_end.checked_sub(pcs)? / PC_ENTRY_BYTES);
        while low < high {
            let middle = (low + high) / 2;
            let entry = pcs.wrapping_add(middle * PC_ENTRY_BYTES);
            match i64::from(memory.int(entry, 0)? as i32).cmp(&(code_offset as i64)) {
                Ordering::Less => low = middle + 1,
                Ordering::Greater => high = middle,
                Ordering::Equal => {
                    let next = memory.int(entry, PC_ENTRY_SCOPE).filter(|&next| next != 0)?;
                    return Some(Self { start, methods, next });
                }
            }
        }
        None
    }

    pub fn has_more(&self) -> bool {
        self.next != 0
    }

    /// The address of HotSpot's record of the method, and the bytecode index.
    pub fn take(&mut self, memory: &mut Memory) -> Option<(u64, i32)> {
        let mut address = self.start.wrapping_add(self.next);
        let mut read = || number(memory, &mut address);
        // Both indices count from 1.
        let (caller, method, index) = (read()?, read()?.checked_sub(1)?, read()? as i32);
        self.next = caller;
        Some((memory.word(self.methods, 8 * method)?, index.wrapping_sub(1)))
    }
}

/// HotSpot's UNSIGNED5: up to five bytes, none of them 0, each worth 64 times the one before. One below 192 is the last.
fn number(memory: &mut Memory, address: &mut u64) -> Option<u64> {
    let mut sum = 0;
    for shift in [0, 6, 12, 18, 24] {
        let [byte] = memory.bytes(*address)?;
        *address = address.wrapping_add(1);
        sum += u64::from(byte.checked_sub(1)?) << shift;
        if byte < 192 {
            break;
        }
    }
    Some(sum)
}
