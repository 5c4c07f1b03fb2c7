//! What a handler must not do, to show that the check can fail.

use core::hint::black_box;

pub fn commit(number: i32) {
    if cfg!(feature = "allocation") {
        black_box(alloc::boxed::Box::new(number));
    }
    if cfg!(feature = "libc_call") {
        // SAFETY: no memory is involved.
        unsafe { libc::sched_yield() };
    }
    if cfg!(feature = "panic") {
        black_box(100 / number);
    }
    if cfg!(feature = "wait") {
        crate::base::os::process::sleep(1);
    }
}
