//! From inside a hook to its caller's stack in the depot.

use super::{DEPTH, WANTS_PYTHON, profile};
use crate::base::arch::{self, Context, Registers, keeping_vector_registers};
use crate::base::hooks::Kind;
use crate::base::os::{call_dispatch, gate};
use crate::sampler::depot::{self, StackId};
use crate::sampler::names::{LabelSet, NameId};
use crate::sampler::runtime::python::Interpreter;
use crate::sampler::runtime::{self, Interrupted};
use crate::sampler::scratch;
use crate::sampler::threads::{Thread, has_own_work, registry};
use crate::sampler::unwind::KnownStack;
use core::sync::atomic::Ordering::SeqCst;

/// Calls `record` with the caller's stack and all signals blocked, unless the call is ours or the hooks are off.
/// A thread that holds a contended lock may not save, since that would hold up the others.
#[inline(never)]
#[unsafe(link_section = "sigprof_wrappers")]
pub fn with_stack(kind: Kind, may_save: bool, record: &mut dyn FnMut(StackId)) {
    let registers = Registers::here();
    quietly(&mut |thread| {
        if let Some(_pass) = gate::DEPOT.pass()
            && super::running().has(kind)
            && let Some(id) = capture(kind, &registers, thread)
        {
            record(id);
        }
        if thread.is_some() && may_save {
            profile::save_if_due();
        }
    });
}

/// For a change that needed no stack.
#[inline(never)]
#[unsafe(link_section = "sigprof_wrappers")]
pub fn save() {
    quietly(&mut |thread| _ = thread.inspect(|_| profile::save_if_due()));
}

/// Runs `work` with all signals blocked, on a stack of ours. It gets the thread's record, if that has one.
/// A child of `vfork` or `_Fork` has none, so it never writes its parent's file.
#[inline(always)]
fn quietly(work: &mut dyn FnMut(Option<&'static Thread>)) {
    let mask = call_dispatch::set_mask(u64::MAX, 0);
    let thread = registry::of_tid(call_dispatch::tid());
    if !thread.is_some_and(Thread::is_service) {
        // If our handler has called a function of the host's, the guard is lifted already and must stay so.
        let guarded =
            thread.filter(|thread| thread.is_guard_in_force()).inspect(|thread| thread.lift_guard());
        let borrowed = thread.is_none().then(registry::claim).flatten();
        let top = thread.or(borrowed).and_then(|record| record.stack_to_leave_for(&raw const mask as usize));
        // SAFETY: nothing is on a record's stack while its thread, if any, runs elsewhere with its signals blocked.
        unsafe { arch::on_stack(top, || keeping_vector_registers(&mut || work(thread))) };
        borrowed.into_iter().for_each(registry::unclaim);
        guarded.inspect(|thread| thread.lower_guard());
    }
    call_dispatch::set_mask(mask, 0);
}

/// None if the call is ours.
#[inline(never)]
fn capture(kind: Kind, registers: &Registers, thread: Option<&'static Thread>) -> Option<StackId> {
    let (mut current, mut unknown) = (thread.and_then(Thread::enter), (KnownStack::default(), 0));
    let (known, preferred) = match current.as_mut().map(|current| &mut *current.own) {
        Some(own) => (&mut own.stack, &mut own.scratch),
        None => (&mut unknown.0, &mut unknown.1),
    };
    let mut guard = scratch::take_any(preferred);
    let Some(Some(scratch)) = guard.as_deref_mut() else { return Some(StackId::lost(kind)) };
    let mut stack = known.reaching(registers.sp());
    let depth = DEPTH.load(SeqCst);
    let room = (&mut scratch.frames[..], depth + runtime::wrappers::MOST_FRAMES);
    let python = (Interpreter::exists() && WANTS_PYTHON.load(SeqCst))
        .then(|| (thread.map_or_else(call_dispatch::tid, Thread::tid), &mut scratch.python));
    let mut frames = runtime::walk(registers, &mut stack, room, &mut scratch.shortcuts, python)?;
    if has_own_work(frames.as_mut_slice())
        || !frames.walk.is_whole && thread.is_some_and(|it| !it.is_counted())
    {
        return None;
    }
    runtime::wrappers::remove(&mut frames);
    frames.cut_to(depth);
    let context = Context::at(registers.pc(), registers.sp(), registers.fp());
    runtime::add_frames(
        &mut frames,
        &mut Interrupted { context: &context, stack: &mut stack },
        &mut scratch.runtimes,
    );
    runtime::name_frames(&mut frames);
    // Readers take the leaf's address as it is, and this one is past a call.
    frames
        .as_mut_slice()
        .iter_mut()
        .take(1)
        .filter(|leaf| NameId::of_frame(**leaf).is_none())
        .for_each(|leaf| *leaf = leaf.wrapping_sub(1));
    let labels = thread.map_or(LabelSet::NONE, Thread::labels);
    Some(depot::intern(kind, frames.as_mut_slice(), labels).unwrap_or(StackId::lost(kind)))
}
