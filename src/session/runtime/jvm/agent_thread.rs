//! Our Java thread. It names what the handler has met, before its class can be unloaded.

use super::interface::{Jni, Jvmti};
use super::{Machine, continuations, method_names, shielded, sleepers, threads, unmounted};
use crate::base::os::clock::Clock;
use crate::base::os::memory::read_checked;
use crate::base::os::{process, signal};
use crate::sampler::events;
use crate::sampler::runtime::java::{Hotspot, Layout, ThreadAccess, method_ids, methods};
use crate::session::thread_life;
use std::sync::Mutex;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicUsize};

const ROUND_NS: u64 = 20_000_000;
const IDLE_ROUND_NS: u64 = 200_000_000;
/// The thread cannot work while the machine is at a safepoint, which a dying one never leaves.
const MOST_STALLED_NS: u64 = 2_000_000_000;
const NAP_NS: u64 = 1_000_000;
const PTHREAD_KEYS: libc::pthread_key_t = 1024;

/// How many of the handler's places have been dealt with. Only the holder of `SYMBOLIZING` writes it.
static NAMED: AtomicUsize = AtomicUsize::new(0);
static SYMBOLIZING: Mutex<()> = Mutex::new(());
/// The process in which the thread is at work, or 0. It does not follow a fork.
static PID: AtomicI32 = AtomicI32::new(0);

pub fn start(jvmti: Jvmti, jni: Jni) -> Option<()> {
    jvmti.start_thread(jni, run)
}

extern "C" fn run(_: Jvmti, jni: Jni) {
    shielded(|machine| {
        signal::with_all_blocked(|_| thread_life::become_service());
        let Some(threads) = jni.with_frame(|| thread_access(machine, jni)) else { return };
        PID.store(process::pid(), Relaxed);
        let library = &machine.library;
        let ids_are_pointers = jni.with_frame(|| check_ids(&library.layout, jni)).is_some();
        let (layout, call_trace) = (Layout { ids_are_pointers, ..library.layout }, library.call_trace);
        let describe = || jni.with_frame(|| continuations::describe(&library.tables, jni));
        let continuations = library.has_virtual_threads().then(describe).flatten();
        // SAFETY: the machine is running this thread, and `Library` keeps it loaded.
        unsafe { Box::leak(Box::new(Hotspot { layout, threads, continuations, call_trace })).publish() };
        while PID.load(Relaxed) != 0 {
            let pause_ns = if events::any_running() { ROUND_NS } else { IDLE_ROUND_NS };
            name_new_places(machine, jni);
            threads::refresh(machine, jni);
            unmounted::start_if_needed(machine, jni);
            let end_ns = Clock::MONOTONIC.now_ns() + pause_ns;
            while let Some(left_ns) = end_ns.checked_sub(Clock::MONOTONIC.now_ns()) {
                sleepers::serve(machine, jni, left_ns);
            }
        }
    });
}

fn thread_access(machine: &Machine, jni: Jni) -> Option<ThreadAccess> {
    let record = jni.record_of(machine.jvmti.current_thread()?)?;
    // SAFETY: glibc answers NULL for a key that is not in use.
    let key = (0..PTHREAD_KEYS).find(|&key| unsafe { libc::pthread_getspecific(key) } as u64 == record)?;
    Some(ThreadAccess { key, env_offset: jni.address().checked_sub(record)?, jni_functions: jni.table() })
}

/// None unless a method's id leads to its record.
fn check_ids(layout: &Layout, jni: Jni) -> Option<()> {
    let id = jni.method(jni.class(c"java/lang/Thread")?, c"run", c"()V")?;
    let again = signal::with_all_blocked(|_| method_ids::of_method(layout, read_checked(id)?, read_checked));
    (again == Some(id)).then_some(())
}

fn name_new_places(machine: &Machine, jni: Jni) {
    let _turn = SYMBOLIZING.lock();
    while let Some((call, version, id)) = methods::place(NAMED.load(Relaxed)) {
        method_names::define(machine.jvmti, jni, call, version, id);
        NAMED.fetch_add(1, Release);
    }
}

/// For the last moment at which the machine answers.
pub fn finish(machine: &Machine, jni: Jni) {
    methods::close();
    name_new_places(machine, jni);
    PID.store(0, Relaxed);
}

/// Waits until the Java frames so far have their names. It is async-signal-safe.
pub fn settle() {
    let (wanted, mut named, mut deadline_ns) = (methods::count(), None, 0);
    while NAMED.load(Acquire) < wanted && PID.load(Relaxed) == process::pid() {
        let (now_ns, now_named) = (Clock::MONOTONIC.now_ns(), NAMED.load(Acquire));
        if named.replace(now_named) != Some(now_named) {
            deadline_ns = now_ns + MOST_STALLED_NS;
        } else if now_ns > deadline_ns {
            return;
        }
        process::sleep(NAP_NS);
    }
}
