//! Single samples as `perf script` prints them, and as `sigprof convert` writes them.

use crate::proto::{Location, Profile};
use crate::support::Workspace;
use prost::Message;
use prost::encoding::decode_varint;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Single {
    time_ns: u64,
    tid: i64,
    pid: i64,
    thread: String,
}

/// Each frame's address and its offset in its file, for perf prints either.
type Addresses = Vec<[u64; 2]>;

/// Returns the total value too.
fn ours(workspace: &Workspace, file: &str) -> (Vec<(Single, Addresses)>, u64) {
    workspace.sigprof(&["convert", file, "-o", "singles.pb"]).success();
    let profile = Profile::decode(&std::fs::read(workspace.path("singles.pb")).unwrap()[..]).unwrap();
    let frame = |&id: &u64| {
        let Location { mapping, address, .. } = profile.locations[id as usize - 1];
        let mapping = mapping.checked_sub(1).map(|index| &profile.mappings[index as usize]);
        let offset = mapping.map_or(address, |mapping| address - mapping.start + mapping.file_offset);
        (address != 0).then_some([address, offset])
    };
    let (mut singles, mut total) = (Vec::new(), 0);
    for sample in profile.samples.iter().filter(|sample| !sample.moments.is_empty()) {
        let label =
            |key| sample.labels.iter().find(|label| profile.strings[label.key as usize] == key).unwrap();
        let (mut bytes, mut time_ns) = (&sample.moments[..], 0);
        while !bytes.is_empty() {
            let [_recording, step, _cpu] = [(); 3].map(|()| decode_varint(&mut bytes).unwrap());
            time_ns += step;
            let thread = profile.strings[label("thread").text as usize].clone();
            let [tid, pid] = ["tid", "pid"].map(|key| label(key).number as i64);
            let single = Single { time_ns, tid, pid, thread };
            singles.push((single, sample.locations.iter().filter_map(frame).collect()));
        }
        total += sample.values[1];
    }
    singles.sort();
    (singles, total)
}

fn theirs(workspace: &Workspace, file: &str, frames: Frames) -> (Vec<(Single, Vec<u64>)>, u64) {
    let mut perf = workspace.command("perf");
    perf.args(["script", "-f", "--ns", "--no-inline", "--no-itrace", "-i", file]);
    match frames {
        Frames::Branches => perf.args(["-G", "-F", "comm,pid,tid,time,period,ip,brstack"]),
        _ => perf.args(["-F", "comm,pid,tid,time,period,ip"]),
    };
    let text =
        workspace.run(perf.env("HOME", workspace.path("")).env("DEBUGINFOD_URLS", "")).success().stdout;
    let (mut singles, mut total) = (Vec::<(Single, Vec<u64>)>::new(), 0);
    for line in text.lines() {
        let mut words: Vec<&str> = line.split_whitespace().collect();
        // For a pipe, perf adds each frame's symbol unasked.
        if line.starts_with('\t') {
            words.truncate(1);
        }
        if let [thread, ids, time, period, ..] = words[..] {
            let (pid, tid) = ids.split_once('/').unwrap();
            let [pid, tid] = [pid, tid].map(|id| id.parse().unwrap());
            let time_ns = time.replace(['.', ':'], "").parse().unwrap();
            singles.push((Single { time_ns, tid, pid, thread: thread.into() }, Vec::new()));
            total += period.parse::<u64>().unwrap();
            words.drain(..4);
        }
        let sources = words.iter().map(|word| word.trim_start_matches("0x").split('/').next().unwrap());
        let addresses = sources.map(|word| u64::from_str_radix(word, 16).unwrap());
        // Both stand for the end of a stack.
        for address in addresses.filter(|address| ![0, u64::MAX].contains(address)) {
            singles.last_mut().unwrap().1.push(address);
        }
    }
    singles.sort();
    (singles, total)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Frames {
    Callchain,
    /// perf's unwinder may stop short of the root after an `exec`, and ours may go on.
    Unwound,
    /// perf's own stacks have the last call's target in place of the sampled address, so this takes its raw entries.
    Branches,
}

/// Asserts that both see the same samples. Returns their number, and how many have the same frames.
#[track_caller]
pub fn compare(workspace: &Workspace, file: &str, frames: Frames) -> (usize, usize) {
    let ((ours, our_total), (theirs, their_total)) = (ours(workspace, file), theirs(workspace, file, frames));
    assert_eq!(Vec::from_iter(ours.iter().map(|it| &it.0)), Vec::from_iter(theirs.iter().map(|it| &it.0)));
    assert_eq!(our_total, their_total);
    let is_same = |ours: &[[u64; 2]], theirs: &[u64]| {
        let mut ours = ours.to_vec();
        match frames {
            Frames::Unwound if theirs.len() >= 4 => ours.truncate(theirs.len()),
            // The kernel's frames, and the place that entered it, lie between the address and the entries.
            Frames::Branches if (theirs[0] as i64) < 0 => drop(ours.drain(1..ours.len() + 1 - theirs.len())),
            _ => {}
        }
        // Where perf prints a return address, ours is one lower.
        let step_back = |depth| u64::from(depth != 0 && frames != Frames::Branches);
        let mut pairs = ours.iter().zip(theirs).enumerate();
        ours.len() == theirs.len()
            && pairs.all(|(depth, (ours, theirs))| {
                ours.contains(theirs) || ours.contains(&(theirs - step_back(depth)))
            })
    };
    let different = ours.iter().zip(&theirs).filter(|(ours, theirs)| !is_same(&ours.1, &theirs.1));
    (ours.len(), ours.len() - different.inspect(|pair| println!("{pair:x?}")).count())
}
