//! What the file says of the machine and of itself, after its records.

use super::records::{self, Event};
use super::trace_file::TraceFile;
use crate::formats::perf_data::features::{MISC_HAS_LENGTH, bit::*};
use crate::perf::record::MISC_USER;
use crate::perf::{Fields, Record, intel_pt, kernel};
use crate::symbols::VDSO;
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStrExt;

/// In place of a guest's process.
const THIS_MACHINE: u32 = u32::MAX;

/// In the order of their bits. `index` has the offset and the size of each trace's head.
pub fn all(file: &TraceFile, events: &[Event], index: &[[u64; 2]]) -> [(u64, Fields); 9] {
    let new = Fields::default;
    let of_kernel = |name| new().string(&kernel::setting(name).unwrap_or_default());
    // SAFETY: no memory is involved.
    let cpus = [libc::_SC_NPROCESSORS_CONF, libc::_SC_NPROCESSORS_ONLN]
        .map(|name| unsafe { libc::sysconf(name) } as u32);
    let event_counts = new().halves(&[events.len() as u32, events[0].attributes.len() as u32]);
    let describe = |fields: Fields, event: &Event| {
        fields.bytes(&event.attributes).halves(&[1]).string(event.name).words(&[event.id])
    };
    [
        (BUILD_IDS, build_ids(file)),
        (HOST, of_kernel("hostname")),
        (RELEASE, of_kernel("osrelease")),
        (ARCHITECTURE, new().string(std::env::consts::ARCH)),
        (CPU_COUNTS, new().halves(&cpus)),
        (CPU_ID, new().string(&cpu_id())),
        (EVENT_NAMES, events.iter().fold(event_counts, describe)),
        (PMU_NAMES, new().halves(&[1, file.settings.attributes.kind]).string(intel_pt::NAME)),
        (TRACE_INDEX, new().words(&[index.len() as u64]).words(index.as_flattened())),
    ]
}

/// The vDSO's is only in its mappings. If it were here, perf would look for that code nowhere but in its own cache.
fn build_ids(file: &TraceFile) -> Fields {
    let mut by_path = BTreeMap::new();
    for (_, record) in &file.records {
        if let Record::Mmap(mmap) = record
            && mmap.mapping.path != *VDSO
        {
            by_path.extend(records::build_id(&mmap.mapping.build_id).map(|id| (&mmap.mapping.path, id)));
        }
    }
    by_path.into_iter().fold(Fields::default(), |all, (path, (id, length))| {
        let entry = Fields::default().halves(&[THIS_MACHINE]).bytes(&id).halves(&[length]);
        all.bytes(&entry.text(path.as_os_str().as_bytes()).record(0, MISC_USER | MISC_HAS_LENGTH))
    })
}

/// Such as `GenuineIntel,6,85,4`. A decoder chooses the errata to work round by it.
fn cpu_id() -> String {
    let text = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let fields = text.lines().filter_map(|line| line.split_once(':'));
    let value =
        |name| fields.clone().find(|(key, _)| key.trim() == name).map_or("0", |(_, value)| value.trim());
    ["vendor_id", "cpu family", "model", "stepping"].map(value).join(",")
}
