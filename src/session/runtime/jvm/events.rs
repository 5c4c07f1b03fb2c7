//! The JVMTI events that we take.

use super::interface::{Jni, Jvmti, Object};
use super::{Machine, agent_thread, go_live, shielded, threads, virtual_threads};
use crate::sampler::runtime::java::code;
use crate::sampler::{names, unwind};
use crate::session::stderr::Stderr;
use std::ffi::{CStr, c_char};

const VM_INIT: usize = 50;
const VM_DEATH: usize = 51;
const THREAD_START: usize = 52;
const THREAD_END: usize = 53;
const CLASS_LOAD: usize = 55;
const CLASS_PREPARE: usize = 56;
const COMPILED_METHOD_LOAD: usize = 68;
const DYNAMIC_CODE_GENERATED: usize = 70;

const CAN_GET_SOURCE_FILE_NAME: u32 = 11;
const CAN_GET_LINE_NUMBERS: u32 = 12;
const CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS: u32 = 27;

pub fn subscribe(jvmti: Jvmti) {
    for bit in [CAN_GET_SOURCE_FILE_NAME, CAN_GET_LINE_NUMBERS, CAN_GENERATE_COMPILED_METHOD_LOAD_EVENTS] {
        jvmti.add_capability(bit);
    }
    let wanted = [
        (VM_INIT, on_init as *const ()),
        (VM_DEATH, on_death as _),
        (THREAD_START, on_thread_start as _),
        (THREAD_END, on_thread_end as _),
        // `AsyncGetCallTrace` refuses to work without it.
        (CLASS_LOAD, ignore as _),
        (CLASS_PREPARE, on_class as _),
        // It makes the compilers note the line and inlined method of every instruction, and not only of safepoints.
        (COMPILED_METHOD_LOAD, ignore as _),
        (DYNAMIC_CODE_GENERATED, on_stub as _),
    ];
    let mut callbacks = [std::ptr::null(); DYNAMIC_CODE_GENERATED - VM_INIT + 1];
    wanted.iter().for_each(|&(event, callback)| callbacks[event - VM_INIT] = callback);
    jvmti.set_callbacks(&callbacks);
    wanted.iter().for_each(|&(event, _)| jvmti.enable(event));
}

/// Does for the classes and stubs that exist what their events would have done.
pub fn replay(jvmti: Jvmti, jni: Jni) {
    jni.with_frame(|| {
        jvmti.for_each_class(jni, |class| on_class(jvmti, jni, Object::default(), class));
        Some(())
    });
    jvmti.repeat_past(DYNAMIC_CODE_GENERATED);
}

extern "C" fn ignore() {}

extern "C" fn on_init(_: Jvmti, jni: Jni) {
    shielded(|machine| go_live(machine, jni).unwrap_or_else(|error| Stderr::now().warn(error)));
}

extern "C" fn on_death(_: Jvmti, jni: Jni) {
    shielded(|machine| agent_thread::finish(machine, jni));
}

extern "C" fn on_thread_start(_: Jvmti, jni: Jni, thread: Object) {
    shielded(|machine| threads::on_start(machine, jni, thread));
}

extern "C" fn on_thread_end() {
    shielded(|_| threads::on_end());
}

/// A method has no id until somebody asks for it, and the handler cannot.
extern "C" fn on_class(_: Jvmti, _: Jni, _thread: Object, class: Object) {
    shielded(|machine| {
        if !machine.jvmti.methods_of(class).is_empty() {
            virtual_threads::note_class(machine, class);
        }
    });
}

extern "C" fn on_stub(_: Jvmti, name: *const c_char, start: u64, length: i32) {
    shielded(|machine: &Machine| {
        // The first stub is the first sign that there is room for generated code.
        if !unwind::is_foreign_code(start) {
            unwind::set_foreign_code(machine.library.code());
        }
        // SAFETY: the machine gives a C string.
        let name = unsafe { name.as_ref().map(|name| CStr::from_ptr(name)) };
        if let Some(name) = name.and_then(|name| names::of_function(name.to_bytes())) {
            code::add_stub(start..start + length as u64, name);
        }
    });
}
