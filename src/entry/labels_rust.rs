//! The Rust API for labels.

use crate::error::Error;
use crate::sampler::names::LabelSet;
use crate::sampler::threads::uncounted;
use crate::session::labels;
use std::marker::PhantomData;

/// A prepared set of keys and values for samples to carry. The default has none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(LabelSet);

/// The thread that made it has the labels for as long as it lives, and then those that it had before.
#[derive(Debug)]
#[must_use = "dropping it takes the labels off"]
pub struct LabelScope(LabelSet, PhantomData<*const ()>);

impl Labels {
    /// A set lasts as long as the process, and equal sets are one. Past the limits on their number and size,
    /// it is the set `overflow=labels`. It fails for a key that is empty, repeated, or one that sigprof sets.
    pub fn new(pairs: &[(&str, &str)]) -> Result<Self, Error> {
        uncounted(|| labels::create(pairs.iter().map(|(key, value)| Ok((key.as_bytes(), value.as_bytes())))))
            .map(Self)
    }

    /// Puts them on the calling thread. After a thread's first call it makes no system call.
    #[inline]
    pub fn enter(self) -> LabelScope {
        LabelScope(labels::swap(self.0), PhantomData)
    }
}

impl Drop for LabelScope {
    #[inline]
    fn drop(&mut self) {
        labels::swap(self.0);
    }
}
