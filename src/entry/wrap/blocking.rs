//! Calls that may wait. They tell `sampler::lockstep` when a thread wakes, and let its guard stay up across them.
//!
//! They are wrapped only in a process that has no perf events. Their code has a section of its own, to be left out of stacks.

use crate::base::glibc::clock::now_ns;
use crate::loader::interpose::hooks;
use crate::sampler::lockstep;
use crate::session::thread_life;
use std::ops::Range;

/// Each takes at most six integers or pointers.
type Call = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize) -> usize;

pub fn code() -> Range<usize> {
    unsafe extern "C" {
        static __start_sigprof_wrappers: u8;
        static __stop_sigprof_wrappers: u8;
    }
    &raw const __start_sigprof_wrappers as usize..&raw const __stop_sigprof_wrappers as usize
}

/// # Safety
/// The arguments are the host's for that function.
#[inline(never)]
#[unsafe(link_section = "sigprof_wrappers")]
unsafe fn watch(real: Call, [a, b, c, d, e, f]: [usize; 6], may_wake: bool) -> usize {
    let thread = thread_life::remembered()
        .filter(|thread| thread.is_guarded() || may_wake && lockstep::is_watched(thread));
    let time_ns = || if may_wake { now_ns() } else { 0 };
    let before = thread.map(|thread| (thread, lockstep::before_call(thread), time_ns()));
    // SAFETY: the caller's promise.
    let result = unsafe { real(a, b, c, d, e, f) };
    if let Some((thread, was_guarded, began_ns)) = before {
        lockstep::after_call(thread, was_guarded, real as usize, [began_ns, time_ns()]);
    }
    result
}

macro_rules! watched {
    ($($may_wake:literal: $($name:ident)*;)*) => {
        hooks! {
            $($(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $name(real, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                    // SAFETY: the host's arguments.
                    unsafe { watch(real, [a, b, c, d, e, f], $may_wake) }
                }
            )*)*
        }
    };
}

watched! {
    true: nanosleep clock_nanosleep usleep sleep thrd_sleep pause sigsuspend
        poll __poll_chk ppoll __ppoll_chk select pselect epoll_wait epoll_pwait epoll_pwait2
        pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait pthread_barrier_wait
        sem_wait sem_timedwait sem_clockwait
        read __read_chk readv recv __recv_chk recvfrom __recvfrom_chk recvmsg recvmmsg eventfd_read ioctl;
    false: write writev send sendto sendmsg sendmmsg eventfd_write accept accept4 epoll_ctl timerfd_settime;
}
