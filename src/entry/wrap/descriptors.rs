//! Calls that choose a descriptor's number. It could be the one that another thread's perf event or
//! profile has for a moment, and that thread would then close the host's file, or write to it.

use super::next;
use crate::sampler;
use crate::sampler::os::gate::DESCRIPTORS;
use crate::sampler::os::signal::with_all_blocked;
use crate::sampler::run::RUN;
use crate::session::quiet::shut;
use libc::c_int;

fn in_turn(call: impl FnOnce() -> c_int) -> c_int {
    if !sampler::is_active() || !RUN.is_own_process() {
        return call();
    }
    // A handler that jumped out would leave the gate shut.
    with_all_blocked(|_| {
        let is_shut = shut(&DESCRIPTORS);
        let status = call();
        if is_shut {
            DESCRIPTORS.reopen();
        }
        status
    })
}

macro_rules! descriptor_functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> c_int {
            // SAFETY: the host's arguments.
            in_turn(|| unsafe { next::$name($($argument),*) })
        }
    )*};
}

descriptor_functions! {
    fn dup2(old: c_int, new: c_int);
    fn dup3(old: c_int, new: c_int, flags: c_int);
}
