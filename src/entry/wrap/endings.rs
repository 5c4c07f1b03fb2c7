//! The ways out of a program that run no destructors, and would lose the latest samples.

use crate::endpoint;
use crate::loader::interpose::hooks;
use crate::session::{self, control, guests};
use libc::c_int;

hooks! {
    fn _exit | _Exit(real, status: c_int) {
        session::at_exit();
        // SAFETY: no memory is involved.
        unsafe { real(status) }
    }

    fn quick_exit(real, status: c_int) {
        session::at_exit();
        // SAFETY: no memory is involved.
        unsafe { real(status) }
    }

    /// Its parent leaves through an `_exit` inside libc.
    fn daemon(real, keeps_directory: c_int, keeps_streams: c_int) -> c_int {
        control::before_leaving();
        guests::flush_all();
        // SAFETY: no memory is involved.
        endpoint::without_threads(|| unsafe { real(keeps_directory, keeps_streams) })
    }
}
