//! What one walk leaves behind to speed up the next.

use super::call_sites::CallSites;
use super::trail::Trail;
use crate::sampler::modules::Module;

/// All zeros is empty. It belongs to one lane.
#[repr(C)]
pub struct Shortcuts {
    pub(super) call_sites: CallSites,
    /// The permanent module that was last interrupted.
    pub(super) likely_module: Option<&'static Module>,
    /// The frames of the last walk that the trail did not give.
    pub(super) last_lookups: usize,
    pub(super) trail: Trail,
}
