//! A name that is defined after its frame was saved still reaches the file.

use super::{Encoding, FileRole, ProfileFile, ThreadTag, with_tag};
use crate::base::event::{Event, Weight};
use crate::base::format::Format;
use crate::base::os::memory;
use crate::sampler::names::{self, NameId};
use crate::sampler::recorder::Shard;
use crate::sampler::table::TableSize;
use crate::sampler::totals::Totals;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

/// More than one chunk of functions.
const NAMES: u32 = 200;

/// Returns what `read` makes of the file before the names are defined, and after.
fn save_twice(format: Format, read: impl Fn(&Path) -> String) -> [String; 2] {
    let folder = tempfile::tempdir().unwrap();
    let (path, mut file) = (folder.path().join("profile"), Box::new(ProfileFile::CLOSED));
    let (mut event, totals) =
        (Event { sample_value: 1_000_000, ..Event::NONE }, Box::leak(Box::new([Totals::new()])));
    event.name.push(b"cpu");
    file.metadata.format = format;
    file.metadata.set_events(std::slice::from_ref(&event), totals);
    file.destination.name(&[path.as_os_str().as_bytes()], FileRole::First);
    file.reset();

    let thread = names::of_function(b"a thread with a long name").unwrap();
    let ids: Vec<NameId> = (0..NAMES).map(|_| names::reserve().unwrap()).collect();
    let size = TableSize { traces: 1023, blocks: 2048 };
    // SAFETY: the mapping is new.
    let mut shard =
        unsafe { Shard::new(memory::map(Shard::bytes(size)).unwrap(), size, Encoding::of(format, &event)) };
    for id in &ids {
        let mut words = [id.frame(), ids[0].frame(), 0, 0, 0];
        let trace = with_tag(&mut words, 2, ThreadTag::of_word(1), [0, thread.frame()]).unwrap();
        shard.add(trace, 0, Weight::of(1, 1_000_000), totals, |_| unreachable!("the table has room"));
    }
    shard.save(&mut file);
    let before = read(&path);
    for (&id, number) in ids.iter().zip(0..) {
        assert!(names::define(id, format!("method{}", number / 2).as_bytes(), b"Main.java", 1000 + number));
    }
    shard.save(&mut file);
    [before, read(&path)]
}

fn go_pprof(path: &Path) -> String {
    let mut go = Command::new("go");
    let output = go
        .args(["tool", "pprof", "-raw", "-symbolize=none"])
        .arg(path)
        .env("CGO_ENABLED", "0")
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn proto_gets_the_function_the_file_and_the_line() {
    let [before, after] = save_twice(Format::GzipProto, go_pprof);
    assert!(
        before.contains("profiler_unnamed_frame") && before.contains("thread:[a thread with a long name]")
    );
    assert!(!after.contains("profiler_unnamed_frame"), "{after}");
    for number in 0..NAMES {
        assert!(after.contains(&format!("method{} Main.java:{}", number / 2, 1000 + number)), "{after}");
    }
}

#[test]
fn legacy_gets_a_comment_for_each_address() {
    for format in [Format::Legacy, Format::NarrowLegacy] {
        let read = |path: &Path| go_pprof(path) + &String::from_utf8_lossy(&std::fs::read(path).unwrap());
        let [before, after] = save_twice(format, read);
        assert!(!before.contains("# [name]"));
        let addresses: Vec<_> =
            after.lines().filter_map(|line| line.strip_prefix("# [name] ")?.split(' ').next()).collect();
        assert_eq!(addresses.len(), NAMES as usize);
        assert!(addresses.iter().all(|address| after.contains(&format!(": {address} "))), "{after}");
    }
}
