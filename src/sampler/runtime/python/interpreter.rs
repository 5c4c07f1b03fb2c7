//! The copies of CPython that the process has loaded.

use super::layout::Layout;
use crate::sampler::modules::Module;
use core::ops::Range;
use core::ptr::null_mut;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// It never changes once it is published, and outlives its library.
pub struct Interpreter {
    pub layout: Layout,
    pub module: &'static Module,
    /// `_PyRuntime`.
    pub runtime: u64,
    /// The rest of the segment that has that, where the main thread's state is too.
    pub variables: Range<u64>,
    /// `PyCode_Type`.
    pub code_type: u64,
    /// `_PyEval_EvalFrameDefault`, without its cold part.
    pub eval: Range<u64>,
    /// The code that Python's frames stand in for, sorted.
    pub plumbing: &'static [Range<u64>],
    pub earlier: Option<&'static Interpreter>,
}

static LATEST: AtomicPtr<Interpreter> = AtomicPtr::new(null_mut());

impl Interpreter {
    pub fn publish(&'static mut self) {
        let this = &raw mut *self;
        let _ = LATEST.fetch_update(Release, Acquire, |earlier| {
            // SAFETY: no other thread has seen this one yet, and those that are published last for good.
            unsafe { (*this).earlier = earlier.as_ref() };
            Some(this)
        });
    }

    #[inline]
    pub fn exists() -> bool {
        !LATEST.load(Relaxed).is_null()
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        // SAFETY: it has been published, for good.
        core::iter::successors(unsafe { LATEST.load(Acquire).as_ref() }, |it| it.earlier)
    }

    /// The address in a frame of a profile, if that is this module's.
    #[inline]
    fn address_of(&self, frame: u64) -> u64 {
        // A return address may lie just past its function.
        frame.wrapping_sub(self.module.alias).wrapping_sub(1)
    }

    #[inline]
    pub fn has(&self, frame: u64) -> bool {
        self.module.code.contains(&self.address_of(frame))
    }

    #[inline]
    pub fn is_eval(&self, frame: u64) -> bool {
        self.eval.contains(&self.address_of(frame))
    }

    /// The leaf's address is that of its own instruction.
    #[inline]
    pub fn is_plumbing(&self, frame: u64, is_leaf: bool) -> bool {
        let address = self.address_of(frame).wrapping_add(is_leaf.into());
        let find = || self.plumbing.get(self.plumbing.partition_point(|range| range.end <= address));
        self.eval.contains(&address) || self.has(frame) && find().is_some_and(|range| range.start <= address)
    }
}
