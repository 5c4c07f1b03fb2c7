//! Has framehop work out the rules in `.debug_frame`.
//!
//! framehop allocates to learn of a module, and a handler may not. So it is given one module at the start,
//! whose section is a buffer. Each query copies one function's entry into that buffer.

use crate::base::arch::{FramehopCache, FramehopUnwinder, Rule, framehop_rule};
use crate::base::cfi::{Entry, Excerpt};
use crate::base::fork::reset_in_child;
use crate::base::os::signal::with_all_blocked;
use crate::base::try_lock::TryLock;
use core::cell::UnsafeCell;
use core::ops::{Deref, Range};

/// The addresses of that module. framehop takes no larger one.
pub const MODULE_RANGE: Range<u64> = 0..u32::MAX as u64;
/// An excerpt starts at address 0 and its last row never ends, so any address from here on finds that row.
const FIRST_QUERY: u64 = 1 << 30;
const BUFFER_BYTES: usize = 4096;

/// The bytes of the section, and their length. Only the holder of `FRAMEHOP` touches it, or `install` before that.
struct Buffer(UnsafeCell<([u8; BUFFER_BYTES], usize)>);

// SAFETY: `FRAMEHOP` gives it to one thread at a time.
unsafe impl Sync for Buffer {}

static BUFFER: Buffer = Buffer(UnsafeCell::new(([0; BUFFER_BYTES], 0)));
static FRAMEHOP: TryLock<Option<Framehop>> = TryLock::new(None);

/// The buffer, as framehop sees it. Only `install` makes one.
pub struct Section(());

impl Deref for Section {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: framehop reads it only within `install` and `rule_for`, and keeps no reference afterwards.
        let (bytes, length) = unsafe { &*BUFFER.0.get() };
        bytes.get(..*length).unwrap_or_default()
    }
}

/// It also describes the module, which has no other section.
impl framehop::ModuleSectionInfo<Self> for Section {
    fn base_svma(&self) -> u64 {
        0
    }

    fn section_svma_range(&mut self, _: &[u8]) -> Option<Range<u64>> {
        None
    }

    fn section_data(&mut self, name: &[u8]) -> Option<Self> {
        (name == b".debug_frame").then_some(Self(()))
    }
}

pub type Unwinder = FramehopUnwinder<Section>;

struct Framehop {
    unwinder: &'static Unwinder,
    cache: &'static mut FramehopCache,
    /// framehop caches rules by address, so no address is used twice.
    unused_addresses: Range<u64>,
}

/// # Safety
/// The caller holds `FRAMEHOP`, or is `install`.
unsafe fn fill_buffer(excerpt: &Excerpt) -> Option<()> {
    // SAFETY: the caller's promise.
    let (bytes, length) = unsafe { &mut *BUFFER.0.get() };
    *length = excerpt.write(bytes)?;
    Some(())
}

/// `build` makes an unwinder with one module at `MODULE_RANGE`, which has that `.debug_frame`. It may allocate.
///
/// # Safety
/// It is called only once.
pub unsafe fn install(build: fn(Section) -> &'static Unwinder, cache: &'static mut FramehopCache) {
    // framehop indexes the section once. Every excerpt has its FDE at the same offset and address as this one.
    // SAFETY: no query touches the buffer before the end of this function.
    unsafe { fill_buffer(&Excerpt::EMPTY) };
    let framehop =
        Framehop { unwinder: build(Section(())), cache, unused_addresses: FIRST_QUERY..MODULE_RANGE.end };
    with_all_blocked(|_| FRAMEHOP.try_lock().map(|mut slot| *slot = Some(framehop)));
}

/// Also returns the addresses that share the rule. None if framehop cannot follow the entry, or is in use.
pub fn rule_for(entry: &Entry, address: u64) -> Option<(Rule, Range<u64>)> {
    if cfg!(without_framehop) || address - entry.code.start >= FIRST_QUERY {
        return None;
    }
    let excerpt = Excerpt::of(entry, address)?;
    let mut guard = FRAMEHOP.try_lock()?;
    let framehop = guard.as_mut()?;
    // SAFETY: we hold `FRAMEHOP`.
    unsafe { fill_buffer(&excerpt) }?;
    let rule = framehop_rule(framehop.unwinder, framehop.cache, framehop.unused_addresses.next()?)?;
    Some((rule, excerpt.span))
}

reset_in_child! {
    if FRAMEHOP.try_lock().is_none() {
        // SAFETY: no other thread is left. The cache may be half written, so it is given up.
        *unsafe { FRAMEHOP.seize() } = None;
    }
}
