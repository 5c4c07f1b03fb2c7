//! From a place in a method to its name, file and line.

use super::Machine;
use super::interface::{Jni, Jvmti, Object};
use crate::sampler::names::{self, NameId};
use crate::sampler::runtime::java::{Call, Hotspot, method_ids};

/// The frames of another thread, leaf first. They are defined later, like the handler's.
pub fn frames_of(machine: &Machine, jni: Jni, thread: Object, most: usize) -> Vec<u64> {
    let Some(Hotspot { layout, .. }) = Hotspot::get() else { return Vec::new() };
    // SAFETY: the reference keeps the class loaded. Without one there is no method.
    unsafe {
        let frame = |call: Call| {
            let frame = jni.with_frame(|| machine.jvmti.class_of(call.method).map(|_| call.frame(layout)));
            frame.unwrap_or_else(|| Call { method: 0, ..call }.frame(layout))
        };
        machine.jvmti.calls_of(thread, most).into_iter().map(frame).collect()
    }
}

pub fn define(jvmti: Jvmti, jni: Jni, call: Call, version: u64, id: NameId) {
    let (function, file, line) = jni
        .with_frame(|| describe(jvmti, call, version))
        .unwrap_or_else(|| ("[Java: unloaded method]".into(), String::new(), 0));
    names::define(id, function.as_bytes(), file.as_bytes(), line);
}

fn describe(jvmti: Jvmti, call: Call, version: u64) -> Option<(String, String, u32)> {
    // This reference keeps the class loaded for the other calls.
    let class = jvmti.class_of(call.method)?;
    let path = class_path(&decode(&jvmti.class_signature(class)?));
    let function = format!("{}.{}", path.replace('/', "."), decode(&jvmti.method_name(call.method)?));
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    let file = jvmti.source_file(class).map(|file| format!("{folder}{}", decode(&file)));
    // A compiled method's entry has an index of -1. A native method has no lines.
    let lines = jvmti.lines_of(call.method).into_iter();
    let earlier = lines.filter(|line| line.first_index <= call.bytecode_index.max(0).into());
    let line = earlier.max_by_key(|line| line.first_index).map_or(0, |line| line.number as u32);
    // If the class has been redefined since the sample, those are the lines of other code.
    // SAFETY: the class is still loaded.
    let is_current = unsafe { method_ids::version(&Hotspot::get()?.layout, call.method) } == version;
    Some((function, file.unwrap_or_default(), if is_current { line } else { 0 }))
}

/// `Lpack/Name;` gives `pack/Name`. A hidden class, such as a lambda's, loses the address that differs in each run.
fn class_path(signature: &str) -> String {
    let name = signature.strip_prefix('L').and_then(|name| name.strip_suffix(';')).unwrap_or(signature);
    // Before JDK 15 that is a last part of digits.
    let numbered =
        || name.rsplit_once('/').filter(|(_, last)| last.starts_with(|it: char| it.is_ascii_digit()));
    name.split_once(".0x").or_else(numbered).map_or(name, |(name, _)| name).into()
}

/// The machine's UTF-8 spells each half of a surrogate pair, and NUL, as a character of its own.
pub fn decode(mut bytes: &[u8]) -> String {
    let low_bits = |byte: u8| u16::from(byte & 0x3f);
    let units = std::iter::from_fn(|| {
        let unit;
        (unit, bytes) = match *bytes {
            [first @ 0xe0..=0xff, second, third, ref rest @ ..] => {
                (u16::from(first) << 12 | low_bits(second) << 6 | low_bits(third), rest)
            }
            [first @ 0xc0..=0xdf, second, ref rest @ ..] => (low_bits(first) << 6 | low_bits(second), rest),
            [first, ref rest @ ..] => (first.into(), rest),
            [] => return None,
        };
        Some(unit)
    });
    char::decode_utf16(units)
        .map(|unit| unit.ok().filter(|&unit| unit != '\0').unwrap_or('\u{fffd}'))
        .collect()
}
