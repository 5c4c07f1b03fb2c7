//! What one walk leaves behind to speed up the next.

use super::call_sites::CallSites;
use super::suffix_cache::SuffixCache;
use crate::sampler::modules::Module;

/// All zeros is empty. One walk at a time uses it, through `&mut`.
#[repr(C)]
pub struct Shortcuts {
    pub(super) call_sites: CallSites,
    /// The permanent module that was last interrupted.
    pub(super) likely_module: Option<&'static Module>,
    /// How many frames of the last walk did not come from the suffix cache.
    pub(super) last_lookups: usize,
    pub(super) suffix: SuffixCache,
}
