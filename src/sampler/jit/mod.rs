//! Code that was generated at run time, and so is in no module.

use super::unwind::Walk;

/// How many words `annotate` may add.
pub const EXTRA_WORDS: usize = 1;

/// Adds what is known of generated code to the frames that `walk` left in `words`. Returns their new depth.
#[inline]
pub fn annotate(_words: &mut [u64], walk: &Walk) -> usize {
    walk.depth
}
