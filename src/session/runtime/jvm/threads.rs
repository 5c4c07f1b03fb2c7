//! Keeps the handler's table of Java's thread names up to date.

use super::Machine;
use super::interface::{Jni, Object};
use super::method_names::decode;
use crate::base::os::process;
use crate::sampler::names;
use crate::sampler::runtime::java::thread_names;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A longer name is cut. Some servers put a whole request there.
const MAX_NAME_BYTES: usize = 256;
/// Names are kept for good, so with more than these a thread has the kernel's.
const MAX_NAMES: usize = 1 << 16;
const KERNEL_NAME_BYTES: usize = 15;

/// Its lock is never held across a call of the machine's, which may not return.
struct JavaThreads {
    /// Kept references by thread id. Only the agent's thread releases one.
    threads: BTreeMap<i32, Object>,
    unused: Vec<Object>,
    /// They keep their names for their last few samples.
    ending: BTreeSet<i32>,
    names: BTreeSet<usize>,
}

static JAVA_THREADS: Mutex<JavaThreads> = Mutex::new(JavaThreads {
    threads: BTreeMap::new(),
    unused: Vec::new(),
    ending: BTreeSet::new(),
    names: BTreeSet::new(),
});

fn java_threads() -> MutexGuard<'static, JavaThreads> {
    JAVA_THREADS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl JavaThreads {
    fn name(&mut self, tid: i32, name: Option<&str>) {
        let name = name.filter(|name| !name.is_empty() && self.names.len() < MAX_NAMES);
        let id = name.and_then(|name| {
            names::of_function(&name.as_bytes()[..name.floor_char_boundary(MAX_NAME_BYTES)])
        });
        self.names.extend(id.map(|id| id.index()));
        thread_names::set(tid, id);
    }

    fn add(&mut self, tid: i32, kept: Object, name: Option<&str>) {
        self.ending.remove(&tid);
        self.unused.extend(self.threads.insert(tid, kept));
        self.name(tid, name);
    }
}

fn name_of(machine: &Machine, jni: Jni, thread: Object) -> Option<String> {
    jni.with_frame(|| machine.jvmti.thread_name(thread)).map(|name| decode(&name))
}

pub fn add_all(machine: &Machine, jni: Jni) {
    machine.jvmti.for_each_thread(jni, |thread| {
        jni.with_frame(|| {
            let record = jni.record_of(thread)?;
            let tid = machine.library.tid_of(record).filter(|_| jni.record_of(thread) == Some(record))?;
            let (name, kept) = (name_of(machine, jni, thread), jni.keep(thread)?);
            java_threads().add(tid, kept, name.as_deref());
            Some(())
        });
    });
}

pub fn on_start(machine: &Machine, jni: Jni, thread: Object) {
    // Most threads end before they are sampled, so a name is stored early only if the kernel's will not do.
    let name = name_of(machine, jni, thread);
    if let Some(kept) = jni.keep(thread) {
        java_threads().add(
            process::tid(),
            kept,
            name.as_deref().filter(|name| name.len() > KERNEL_NAME_BYTES || !machine.library.names_threads()),
        );
    }
}

pub fn on_end() {
    let (tid, known) = (process::tid(), &mut *java_threads());
    known.unused.extend(known.threads.remove(&tid));
    known.ending.insert(tid);
}

/// No event tells of a new name, so the agent's thread asks again for those that are being sampled.
pub fn refresh(machine: &Machine, jni: Jni) {
    for tid in thread_names::take_sampled() {
        look_up(machine, jni, tid);
    }
    let (pid, mut known) = (process::pid(), java_threads());
    known
        .ending
        .extract_if(.., |&tid| !process::thread_exists(pid, tid))
        .for_each(|tid| thread_names::set(tid, None));
    let unused = std::mem::take(&mut known.unused);
    drop(known);
    unused.into_iter().for_each(|thread| jni.release(thread));
}

/// For the agent's thread, which can use the result until its next `refresh`. It also updates the name.
pub fn look_up(machine: &Machine, jni: Jni, tid: i32) -> Option<Object> {
    let thread = *java_threads().threads.get(&tid)?;
    let name = name_of(machine, jni, thread)?;
    let mut known = java_threads();
    (known.threads.get(&tid) == Some(&thread)).then(|| {
        known.name(tid, Some(&name));
        thread
    })
}
