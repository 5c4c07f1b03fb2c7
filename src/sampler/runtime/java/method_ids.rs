//! Between a method's id, which outlasts a redefinition of its class, and HotSpot's record of one version of it.

use super::hotspot::{Layout, field};
use crate::base::murmur::murmur_hash_64a;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

const CACHE_SLOTS: usize = 1 << 13;
/// HotSpot marks an id that has no method with a small number.
const LEAST_ADDRESS: u64 = 4096;

/// Ids that have been checked, each in the slot of its method's address.
static CHECKED: [AtomicU64; CACHE_SLOTS] = [const { AtomicU64::new(0) }; CACHE_SLOTS];

/// 0 if it has none. `read` gives the aligned word at an address.
pub fn of_method(layout: &Layout, method: u64, mut read: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
    let mut word = |object: u64, offset: u64| read(object.wrapping_add(offset));
    let constant_part = word(method, layout.method_constant_part)?;
    let (place, shift) = (layout.constant_part_number / 8 * 8, layout.constant_part_number % 8 * 8);
    let number = word(constant_part, place)? >> shift & 0xffff;
    let pool = word(constant_part, layout.constant_part_pool)?;
    let class = word(pool, layout.pool_class)?;
    // The array begins with its length.
    let ids = word(class, layout.class_method_ids)?;
    if ids != 0 && number < word(ids, 0)? { word(ids, 8 * (number + 1)) } else { Some(0) }
}

fn slot_of(method: u64) -> Option<&'static AtomicU64> {
    CHECKED.get((method / 8) as usize % CACHE_SLOTS)
}

/// Its id, if `checked` has found that before and it still leads there.
pub(super) fn known(method: u64) -> Option<u64> {
    let id = Some(slot_of(method)?.load(Relaxed)).filter(|&id| id != 0 && method >= LEAST_ADDRESS)?;
    // SAFETY: it is a real id, and those are never freed.
    (unsafe { field::<u64>(id, 0) } == method).then_some(id)
}

/// As `of_method`, for an address that may be anything. The result is a real id, or 0.
pub(super) fn checked(layout: &Layout, method: u64, mut read: impl FnMut(u64) -> Option<u64>) -> Option<u64> {
    if let Some(id) = known(method) {
        return Some(id);
    }
    let slot = slot_of(method)?;
    let id = of_method(layout, method, &mut read)?;
    if id != 0 && layout.ids_are_pointers {
        let latest = read(id)?;
        (of_method(layout, latest, read)? == id).then(|| slot.store(id, Relaxed))?;
    }
    Some(id)
}

/// A word that changes when the method's class is redefined. A new record can take the address of one that was freed,
/// so the start of its table of lines counts too.
///
/// # Safety
/// The id is real, and its class stays loaded meanwhile.
pub unsafe fn version(layout: &Layout, id: u64) -> u64 {
    // SAFETY: the id leads to the latest record, and the table follows the code within that record's size.
    unsafe {
        let method: u64 = if layout.ids_are_pointers { field(id, 0) } else { 0 };
        if method < LEAST_ADDRESS {
            return 0;
        }
        let constant_part = field(method, layout.method_constant_part);
        let start = layout.constant_part_code
            + u64::from(field::<u16>(constant_part, layout.constant_part_code_bytes));
        let end = 8 * u64::from(field::<u32>(constant_part, layout.constant_part_words));
        let lines =
            (start..end).take(8).fold(0, |word, at| word << 8 | u64::from(field::<u8>(constant_part, at)));
        murmur_hash_64a(&[method, lines], 0)
    }
}
