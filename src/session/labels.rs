//! Making sets of labels, and putting one on a thread.

use super::prepare::prepare;
use super::thread_life;
use crate::error::{Error, Quoted};
use crate::sampler::names::LabelSet;
use crate::sampler::threads::excused;

/// Samples can have these already.
const OUR_KEYS: [&str; 6] = ["pid", "process", "tid", "thread", "state", "perf_map"];

pub fn create(mut pairs: Vec<(&[u8], &[u8])>) -> Result<LabelSet, Error> {
    pairs.sort_unstable();
    let refuse = |key: &[u8], problem: &str| {
        Err(Error::invalid(format!("the label {} {problem}", Quoted(key.get(..100).unwrap_or(key)))))
    };
    for (index, &(key, _)) in pairs.iter().enumerate() {
        if key.is_empty() {
            return refuse(key, "has no key; give one, such as route");
        } else if OUR_KEYS.iter().any(|ours| ours.as_bytes() == key) {
            return refuse(key, "is one that sigprof sets; choose another key");
        } else if index > 0 && pairs[index - 1].0 == key {
            return refuse(key, "is given twice; give each key once");
        }
    }
    // profile.proto cannot tell an empty value from none.
    pairs.retain(|(_, value)| !value.is_empty());
    prepare()?;
    Ok(LabelSet::of(&pairs))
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
    excused(thread_life::register_caller).map_or(LabelSet::NONE, |thread| thread.swap_labels(labels))
}
