//! The libc functions that we stand in front of. Each file gives the reason for its own, and `loader/interpose.rs` the way.
//!
//! Until a profile has started, only those for descriptors and new programs do anything. Each is as async-signal-safe as the
//! function it wraps, and takes the same arguments on the same terms. A host's handler may run inside
//! one and unwind, so they use the `C-unwind` ABI and hold nothing that needs dropping.

mod actions;
mod alternate_stack;
mod descriptors;
mod endings;
mod exec;
mod gprof;
mod locking;
mod masks;
mod namespaces;
mod privileges;
mod spawn;
mod threads;
mod timers;
mod unloading;
mod waits;

use crate::loader::interpose::Hook;

pub const HOOKS: &[&[Hook]] = &[
    actions::HOOKS,
    alternate_stack::HOOKS,
    descriptors::HOOKS,
    endings::HOOKS,
    exec::HOOKS,
    exec::LIST_HOOKS,
    gprof::HOOKS,
    locking::HOOKS,
    masks::HOOKS,
    namespaces::HOOKS,
    privileges::HOOKS,
    spawn::HOOKS,
    threads::HOOKS,
    timers::HOOKS,
    unloading::HOOKS,
    waits::HOOKS,
];
