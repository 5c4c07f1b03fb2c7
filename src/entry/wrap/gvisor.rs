//! Calls that may wait, under gVisor. `sampler/threads/waits.rs` says why.
//!
//! They take the place of those in `blocking.rs`, and share their section.

use crate::base::arch::Registers;
use crate::loader::interpose::hooks;
use crate::sampler::threads::waits::{Call, Wait};
use crate::sampler::threads::{Thread, registry};
use crate::session::thread_life;
use libc::{c_int, c_long};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A child that skipped the fork handlers has a copy of its parent's record, and its own timers can get the ids in that.
/// Anyone may set it.
static HOST_HAS_TIMERS: AtomicBool = AtomicBool::new(false);

pub(super) fn note_hosts_timer() {
    HOST_HAS_TIMERS.store(true, Relaxed);
}

#[inline(always)]
fn before_jump() {
    // Most jumps leave no wait, and need no system call.
    if thread_life::presumed_caller().is_none_or(|thread| thread.waits.is_in_call()) {
        registry::current().into_iter().for_each(Thread::abandon_wait);
    }
}

/// Each takes at most seven integers or pointers.
type Function = unsafe extern "C-unwind" fn(usize, usize, usize, usize, usize, usize, usize) -> usize;

/// The waiting thread's stack is read from this frame.
///
/// # Safety
/// The arguments are the host's for that function.
#[inline(never)]
#[unsafe(link_section = "sigprof_wrappers")]
unsafe fn wait_in(real: Function, [a, b, c, d, e, f, g]: [usize; 7]) -> usize {
    let wrapper = Registers::here().position(false).frame;
    let caller = thread_life::presumed_caller().filter(|_| !HOST_HAS_TIMERS.load(Relaxed));
    let wait = Wait::begin(Call { wrapper, callee: real as usize as u64 }, caller);
    // SAFETY: the caller's promise.
    let result = unsafe { real(a, b, c, d, e, f, g) };
    wait.end();
    result
}

/// For the calls that programs often make through `syscall`.
#[inline(always)]
fn never_waits(number: c_long, operation: usize) -> bool {
    let is_wake =
        matches!(operation as c_int & libc::FUTEX_CMD_MASK, libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET);
    number == libc::SYS_futex && is_wake || [libc::SYS_gettid, libc::SYS_getpid].contains(&number)
}

macro_rules! waits {
    ($($name:ident $(| $alias:ident)*)*) => {
        hooks! {
            $(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $name $(| $alias)* (real, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                    // SAFETY: the host's arguments. The function ignores the last.
                    unsafe { wait_in(std::mem::transmute::<usize, Function>(real as usize), [a, b, c, d, e, f, 0]) }
                }
            )*

            #[unsafe(link_section = "sigprof_wrappers")]
            fn longjmp | _longjmp | siglongjmp(real, target: usize, value: c_int) {
                before_jump();
                // SAFETY: the host's arguments.
                unsafe { real(target, value) }
            }

            #[unsafe(link_section = "sigprof_wrappers")]
            fn __longjmp_chk(real, target: usize, value: c_int) {
                before_jump();
                // SAFETY: the host's arguments.
                unsafe { real(target, value) }
            }

            #[unsafe(link_section = "sigprof_wrappers")]
            fn syscall(real, number: usize, a: usize, b: usize, c: usize, d: usize, e: usize, f: usize) -> usize {
                (number as c_long == libc::SYS_timer_create).then(note_hosts_timer);
                // SAFETY: the host's arguments. libc's function takes as many, whatever the call.
                unsafe {
                    if never_waits(number as c_long, b) {
                        real(number, a, b, c, d, e, f)
                    } else {
                        wait_in(real, [number, a, b, c, d, e, f])
                    }
                }
            }
        }
    };
}

// A signal ends the first with EINTR, and the second with a part of their work done. The rest would start again.
waits! {
    nanosleep clock_nanosleep usleep sleep thrd_sleep pause sigsuspend sigtimedwait sigwaitinfo
    poll __poll_chk ppoll __ppoll_chk select pselect epoll_wait epoll_pwait epoll_pwait2
    sem_timedwait sem_clockwait semop semtimedop msgrcv msgsnd aio_suspend

    write writev send sendto sendmsg sendmmsg sendfile|sendfile64 splice
    recv __recv_chk recvfrom __recvfrom_chk recvmsg recvmmsg

    read __read_chk readv eventfd_read accept accept4 connect flock sigwait wait waitpid waitid wait3 wait4
    pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait pthread_barrier_wait
    sem_wait pthread_join pthread_timedjoin_np pthread_clockjoin_np thrd_join
}
