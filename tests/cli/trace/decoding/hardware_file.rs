//! A trace from real hardware, which comes without its binaries.

use super::truth::parse_dump;
use crate::support::{Workspace, skip};

#[test]
fn its_starts_are_perfs_and_its_missing_code_is_named() {
    let test = "its_starts_are_perfs_and_its_missing_code_is_named";
    let (Ok(folder), workspace) = (std::env::var("SIGPROF_TEST_DATA"), Workspace::new()) else {
        return skip(test, skip::NO_TEST_DATA);
    };
    let file = format!("{folder}/perf.data.intel_pt-4.14");
    let outcome = workspace.sigprof(&["trace", "dump", &file]).success();
    let refusal = workspace.sigprof(&["report", "--event", "intel_pt", &file]);
    assert_eq!(refusal.status.code(), Some(1));
    for cause in ["no code for /lib64/ld-2.23.so: No such file", "the kernel's code is not decoded"] {
        assert!(outcome.stderr.contains(cause) && refusal.stderr.contains(cause), "{}", outcome.stderr);
    }

    // With these flags perf needs no code, and gives the time and address of each synchronisation point.
    let mut perf = workspace.command("perf");
    perf.args(["script", "-f", "--ns", "--itrace=qqi", "-F", "event,time,ip", "-i", &file]);
    let printed = workspace.run(perf.env("HOME", workspace.path(""))).success().stdout;
    let point = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [time, "instructions:", address] => Some((
            time.replace(['.', ':'], "").parse::<u64>().unwrap(),
            u64::from_str_radix(address, 16).unwrap(),
        )),
        _ => None,
    };
    let theirs: Vec<_> = printed.lines().filter_map(point).collect();
    let lines = parse_dump(&outcome.stdout);
    let ours: Vec<_> =
        lines.iter().filter(|it| it.kind == "start").map(|it| (it.time_ns, it.address)).collect();
    // Where the trace is switched on, this CPU's header has the kernel's address of the instruction before.
    let has = |&(time, address): &(u64, u64)| {
        ours.iter().any(|it| it.0 == time && (it.1 == address || address >> 63 == 1))
    };
    assert!(theirs.len() == 10 && theirs.iter().all(has), "{ours:x?}\n{theirs:x?}");
    assert_eq!(lines.iter().filter(|line| line.kind == "error").count(), 10);
}
