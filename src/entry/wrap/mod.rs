//! The libc functions that we stand in front of. Each file gives the reason for its own.
//!
//! Until a profile has started, each passes straight through. Each is as async-signal-safe as the
//! function it wraps, and takes the same arguments on the same terms. A host's handler may run inside
//! one and unwind, so they use the `C-unwind` ABI and hold nothing that needs dropping.

mod actions;
mod alternate_stack;
mod descriptors;
mod endings;
mod masks;
mod namespaces;
pub mod next;
mod privileges;
mod spawn;
mod threads;
mod timers;
mod unloading;
