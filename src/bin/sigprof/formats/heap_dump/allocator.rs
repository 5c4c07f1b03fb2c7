//! A dump's stacks may begin inside the allocator, which would then seem to hold all memory.

use super::ALLOCATOR_COMMENT;
use crate::profile::{Location, Profile, Sample, Samples};
use anyhow::Result;
use regex::Regex;

const LIBRARY: &str = r"(^|/)lib(je|tc)malloc[^/]*$";
/// For an allocator that is linked into the program. Its entries may have jumped to their slow paths.
const FUNCTION: &str = concat!(
    r"^(_rjem_)?(je_|tc_)?((m|c|re|p?v|aligned_)alloc|(posix_)?memalign|[mrx]allocx|malloc_default)$",
    r"|^(operator new|tc_new|tcmalloc::|(void\* )?(fallback_impl|newImpl)<)",
);

/// Makes the allocator's caller the leaf, once the frames have names. Profiles that are not from dumps stay as they are.
pub fn drop_allocator_frames(profile: &mut Profile) -> Result<()> {
    if profile.comments.extract_if(.., |comment| comment == ALLOCATOR_COMMENT).count() == 0 {
        return Ok(());
    }
    let (library, function) = (Regex::new(LIBRARY)?, Regex::new(FUNCTION)?);
    let libraries = profile.mappings.iter().map(|mapping| library.is_match(&mapping.path.to_string_lossy()));
    let libraries: Vec<bool> = libraries.collect();
    let functions: Vec<bool> = profile.functions.iter().map(|it| function.is_match(&it.name)).collect();
    let is_allocator = |location: &Location| {
        location.mapping.is_some_and(|mapping| libraries[mapping as usize])
            || location.lines.last().is_some_and(|line| functions[line.function as usize])
    };
    let is_allocator: Vec<bool> = profile.locations.iter().map(is_allocator).collect();

    let mut samples = Samples::default();
    for sample in profile.samples.iter() {
        // From the outermost, because the allocator calls other code, such as an unwinder.
        let entry = sample.stack.iter().rposition(|&location| is_allocator[location as usize]);
        let start = entry.map_or(0, |entry| (entry + 1).min(sample.stack.len() - 1));
        samples.push(Sample { stack: &sample.stack[start..], ..sample })?;
    }
    profile.samples = samples;
    Ok(())
}
