//! The sampler with nothing around it. Whatever the handler needs from outside is an undefined symbol.

#![no_std]
// It is never loaded, and with no harness to link there is nothing to build as a test.
#![cfg(not(test))]

extern crate alloc;
// The sampler's `libc` is this crate: the real one, but with symbols for system call numbers.
extern crate self as libc;

pub use real_libc::*;
include!(concat!(env!("OUT_DIR"), "/system_calls.rs"));

#[allow(unused, reason = "the rest of the library is not here to use it")]
#[path = "../../../src/base/mod.rs"]
mod base;

#[allow(unused, reason = "the rest of the library is not here to use it")]
#[path = "../../../src/sampler/mod.rs"]
mod sampler;

mod faults;
mod runtime;
mod setup;

#[unsafe(no_mangle)]
unsafe extern "C" fn probe_handle(
    number: i32,
    info: *mut base::os::signal::Info,
    context: *mut base::arch::Context,
) {
    faults::commit(number);
    // SAFETY: it never runs.
    unsafe { sampler::handler::handle(number, info, context) }
}
