//! Joins a HotSpot virtual machine through JVMTI, so that `sampler::runtime::java` can walk and name its frames.
//!
//! A process has one machine, and we join it once and for good. Nothing here runs in a process without one.

mod agent_thread;
mod containers;
mod continuations;
mod events;
mod finder;
mod interface;
mod library;
mod method_names;
mod postponed;
mod sleepers;
mod tables;
mod threads;
mod unmounted;
mod virtual_threads;

pub use agent_thread::settle;
pub use finder::{join_later, join_now, join_now_or_postpone, join_postponed};
pub use interface::{Jni, Vm};
pub use postponed::{note_request, postpone};
pub use sleepers::complete_sleeper;

use crate::error::Error;
use crate::sampler::runtime::java::Hotspot;
use crate::sampler::threads::uncounted;
use crate::session::quiet::wait_until;
use interface::Jvmti;
use library::Library;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};

struct Machine {
    library: Library,
    jvmti: Jvmti,
}

static MACHINE: OnceLock<Machine> = OnceLock::new();
/// Set from the start of an attempt, and cleared if it came too early.
static IS_TAKEN: AtomicBool = AtomicBool::new(false);

pub fn is_joined() -> bool {
    IS_TAKEN.load(Acquire)
}

/// Does nothing while the machine is starting, between its loading of agents and its first event.
///
/// # Safety
/// The machine is loading its agents, or the caller is one of its threads and is in native code.
/// `session::prepare` has been called.
pub unsafe fn join(vm: Vm) -> Result<(), Error> {
    if IS_TAKEN.swap(true, AcqRel) {
        return Ok(());
    }
    // SAFETY: the caller's promise.
    let Some(jvmti) = (unsafe { vm.jvmti() }) else {
        IS_TAKEN.store(false, Release);
        return Ok(());
    };
    let library = Library::of(vm).map_err(|missing| {
        Error::new(
            libc::ENOTSUP,
            format!("this JVM has no {missing}, so its Java frames are not named; use HotSpot from JDK 8 on"),
        )
    })?;
    let machine = MACHINE.get_or_init(|| Machine { library, jvmti });
    events::subscribe(jvmti);
    vm.jni().map_or(Ok(()), |jni| go_live(machine, jni))
}

/// Catches up with what the machine has done so far, and lets the handler in.
fn go_live(machine: &'static Machine, jni: Jni) -> Result<(), Error> {
    events::replay(machine.jvmti, jni);
    let has_started = jni.with_frame(|| {
        threads::add_all(machine, jni);
        agent_thread::start(machine.jvmti, jni)
    });
    has_started.and_then(|()| wait_until(Hotspot::get)).map(drop).ok_or_else(|| {
        Error::new(libc::EAGAIN, "the JVM did not start our thread, so Java frames are not named; check its limits on threads and memory")
    })
}

/// For what the machine calls: no panic gets out, and its events do not count.
fn shielded(work: impl FnOnce(&'static Machine)) {
    let _ = uncounted(|| catch_unwind(AssertUnwindSafe(|| MACHINE.get().map(work))));
}
