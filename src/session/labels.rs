//! Making sets of labels, and putting one on a thread.

use super::prepare::prepare;
use super::thread_life;
use crate::error::{Error, Quoted};
use crate::sampler::names::{LabelSet, MAX_LABELS};
use crate::sampler::threads::uncounted;

/// Samples can have these already.
const OUR_KEYS: [&str; 6] = ["pid", "process", "tid", "thread", "state", "perf_map"];

/// A server calls it for its requests, so it does not allocate unless it fails.
pub fn create<'a>(
    given: impl Iterator<Item = Result<(&'a [u8], &'a [u8]), Error>>,
) -> Result<LabelSet, Error> {
    // One too many is enough to tell.
    let (mut pairs, mut count) = ([(&[][..], &[][..]); MAX_LABELS + 1], 0);
    for pair in given {
        let (key, value) = pair?;
        let problem = if key.is_empty() {
            "has no key; give one, such as route"
        } else if OUR_KEYS.iter().any(|ours| ours.as_bytes() == key) {
            "is one that sigprof sets; choose another key"
        } else if pairs[..count].iter().any(|&(other, _)| other == key) {
            "is given twice; give each key once"
        } else {
            pairs[count] = (key, value);
            // profile.proto cannot tell an empty value from none.
            count += usize::from(!value.is_empty());
            if count == pairs.len() { break } else { continue }
        };
        return Err(Error::invalid(format!("the label {} {problem}", Quoted(key.get(..100).unwrap_or(key)))));
    }
    pairs[..count].sort_unstable();
    prepare()?;
    Ok(LabelSet::of(&pairs[..count]))
}

/// Returns the set that the calling thread had.
#[inline]
pub fn swap(labels: LabelSet) -> LabelSet {
    match thread_life::remembered() {
        Some(thread) => thread.swap_labels(labels),
        None if labels == LabelSet::NONE => labels,
        None => swap_first(labels),
    }
}

#[cold]
fn swap_first(labels: LabelSet) -> LabelSet {
    uncounted(thread_life::register_caller).map_or(LabelSet::NONE, |thread| thread.swap_labels(labels))
}
