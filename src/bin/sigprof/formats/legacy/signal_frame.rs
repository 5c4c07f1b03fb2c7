//! Old versions of gperftools left the signal trampoline in each stack, as the caller of the leaf.
//!
//! pprof removes any caller that nearly all records share, and so loses the real caller of a hot loop.
//! This asks for much more evidence.

use crate::profile::{LocationId, Profile, Sample, Samples};
use anyhow::Result;
use std::os::unix::ffi::OsStrExt;

/// A trampoline begins as a function does, while a return address is mostly not aligned.
const ALIGNMENT: u64 = 16;
const HOMES: [&[u8]; 3] = [b"libpthread", b"libc-", b"libc.so"];

pub fn remove(profile: &mut Profile) -> Result<()> {
    let Some(trampoline) = find(profile) else { return Ok(()) };
    let address = |&location: &LocationId| profile.locations[location as usize].address;
    let mut samples = Samples::default();
    for sample in profile.samples.iter() {
        let mut stack = sample.stack.to_vec();
        if stack.get(1) == Some(&trampoline) {
            stack.remove(1);
            // Some unwinders find the interrupted instruction again, behind the trampoline.
            if stack.get(1).is_some_and(|caller| address(caller).wrapping_add(1) == address(&stack[0])) {
                stack.remove(1);
            }
        }
        samples.push(Sample { stack: &stack, ..sample })?;
    }
    profile.samples = samples;
    Ok(())
}

fn find(profile: &Profile) -> Option<LocationId> {
    let stacks = profile.samples.iter().map(|sample| sample.stack).filter(|stack| stack.len() > 1);
    let first = stacks.clone().next()?;
    let location = &profile.locations[first[1] as usize];
    let file = profile.mappings[location.mapping? as usize].path.file_name()?.as_bytes();
    let is_trampoline = location.address % ALIGNMENT == ALIGNMENT - 1
        && HOMES.iter().any(|home| file.starts_with(home))
        && stacks.clone().all(|stack| stack[1] == first[1])
        // What calls `main` or a thread's function always has the same caller itself.
        && stacks.clone().any(|stack| stack.get(2) != first.get(2));
    is_trampoline.then_some(first[1])
}
