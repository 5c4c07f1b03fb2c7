//! Goes on with a Go stack where the copy ends, as it does at the runtime's switch to the system stack.
//!
//! Only the kernel can read the goroutine's stack at the moment of the sample. It follows the frame pointers.

use super::module::Step;
use super::modules::ModuleOffset;
use super::process::Process;
use crate::base::go::{Kind, Site};

/// The return addresses that the kernel found from the frame record at `fp` on. None if it never got there.
pub fn chain_from<'a>(fp: u64, sampled_fp: u64, chain: &'a [u64], process: &Process) -> Option<&'a [u64]> {
    let records = std::iter::successors(Some(sampled_fp), |&record| process.stack.read(record));
    chain.get(records.take(chain.len()).position(|record| record == fp)?..)
}

/// Adds the callers of the last of `frames`, which is at `pc`. None if they do not reach the root.
pub fn add_callers(
    frames: &mut Vec<u64>,
    (mut site, mut pc, mut was_interrupted): (Site, u64, bool),
    chain: &[u64],
    process: &mut Process,
) -> Option<()> {
    for &caller in chain {
        let start = site.function_start(pc);
        match site.kind {
            Kind::MoreStack | Kind::CallFromC => return None,
            _ if !site.has_record() => {
                frames.push(skipped_caller(site.kind, start, caller, frames, process)?)
            }
            Kind::Plain | Kind::Injected if !was_interrupted => {}
            // The frame pointer may not be its own.
            _ => (process.direct_callee(caller)? == start).then_some(())?,
        }
        was_interrupted = site.kind == Kind::Injected;
        let &Step::Go(next) = process.step(caller, was_interrupted) else { return None };
        frames.push(caller - u64::from(!was_interrupted));
        if next.kind == Kind::Root {
            return Some(());
        }
        (site, pc) = (next, caller);
    }
    None
}

/// The function at `start` has no frame record, like `systemstack` before Go 1.21. So the chain goes from it to its
/// caller's caller, at `outer`. The one between is what that called, or else made the closure on the system stack.
fn skipped_caller(kind: Kind, start: u64, outer: u64, frames: &[u64], process: &mut Process) -> Option<u64> {
    let site = process.site(start, true)?;
    let shift = start.wrapping_sub(site.offset);
    let called =
        process.direct_callee(outer).and_then(|it| process.modules.go_call(site, it.wrapping_sub(shift)));
    let offset = called.or_else(|| {
        let closure = *frames.iter().nth_back(1).filter(|_| kind == Kind::SystemStack)?;
        let parent =
            process.modules.go_parent(ModuleOffset { offset: closure.wrapping_sub(shift), ..site })?;
        process.modules.go_call(site, parent)
    })?;
    Some(offset.wrapping_add(shift))
}
