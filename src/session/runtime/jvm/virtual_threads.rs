//! Whether the program uses virtual threads, and which of them a carrier is running.

use super::Machine;
use super::interface::{Object, VirtualThreadOf};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

const CAN_SUPPORT_VIRTUAL_THREADS: u32 = 44;

static ARE_IN_USE: AtomicBool = AtomicBool::new(false);

pub fn are_in_use() -> bool {
    ARE_IN_USE.load(Relaxed)
}

/// For a class that has been prepared.
pub fn note_class(machine: &Machine, class: Object) {
    if machine.library.has_virtual_threads()
        && !are_in_use()
        && machine.jvmti.class_signature(class).is_some_and(|name| name == b"Ljava/lang/VirtualThread;")
    {
        ARE_IN_USE.store(true, Relaxed);
    }
}

pub fn mounted_on(machine: &Machine, carrier: Object) -> Option<Object> {
    static FUNCTION: OnceLock<Option<VirtualThreadOf>> = OnceLock::new();
    are_in_use().then_some(())?;
    let function = FUNCTION.get_or_init(|| {
        machine.jvmti.add_capability(CAN_SUPPORT_VIRTUAL_THREADS);
        machine.jvmti.find_virtual_thread_of()
    });
    machine.jvmti.virtual_thread_of((*function)?, carrier)
}
