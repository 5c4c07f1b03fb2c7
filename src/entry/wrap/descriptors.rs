//! Calls that choose a descriptor's number. It could be the one that another thread's perf event has
//! for a moment, and that thread would then close the host's file.

use super::next;
use crate::sampler::run::RUN;
use crate::session::quiet::while_no_event_opens;
use libc::c_int;

macro_rules! descriptor_functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> c_int {
            // SAFETY: the host's arguments.
            let call = || unsafe { next::$name($($argument),*) };
            if RUN.is_running() && RUN.is_own_process() { while_no_event_opens(call) } else { call() }
        }
    )*};
}

descriptor_functions! {
    fn dup2(old: c_int, new: c_int);
    fn dup3(old: c_int, new: c_int, flags: c_int);
}
