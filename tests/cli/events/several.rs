//! Several events in one profile, each as true as when it is alone.

use super::{FILE, has_event, has_kernel, privileged, total_in, with_program};
use crate::common::{assert_seconds, seconds_in};
use crate::support::Workspace;

fn stacks_of(workspace: &Workspace, file: &str, event: &str) -> Vec<(String, u64)> {
    workspace.sigprof(&["convert", file, "--event", event, "-o", "one.folded"]).success();
    workspace.folded("one.folded")
}

#[track_caller]
fn assert_cpu_and_faults(workspace: &Workspace, threads: u32) {
    let (cpu, faults) = (stacks_of(workspace, FILE, "cpu"), stacks_of(workspace, FILE, "page-faults"));
    assert_seconds(seconds_in(&cpu, ";long_work;"), 0.4 * f64::from(threads));
    assert_seconds(seconds_in(&cpu, ";short_work;"), 0.2 * f64::from(threads));
    let counts = [";faults;", ";mixed;"].map(|step| {
        let touches = faults.iter().filter(|(stack, _)| stack.contains(step) && stack.ends_with(";touch"));
        touches.map(|(_, count)| count).sum::<u64>()
    });
    assert_eq!(counts, [3000, 1000].map(|count| count * u64::from(threads)));
    assert_eq!(total_in(&faults, "profiler_lost_samples"), 0);
}

#[test]
fn record_gives_one_profile_with_cpu_time_and_faults() {
    let workspace = with_program("several.c", &[]);
    if !has_event(&workspace, "cpu_time_and_faults", "page-faults") {
        return;
    }
    workspace.sigprof(&["record", "-e", "cpu", "-e", "page-faults", "-o", FILE, "./several", "2"]).success();
    assert_cpu_and_faults(&workspace, 2);
    assert!(workspace.sigprof(&["report", FILE]).success().stdout.contains(" of cpu"));
}

#[test]
fn the_librarys_own_file_opens_in_pprof() {
    let workspace = with_program("several.c", &[]);
    if !has_event(&workspace, "several_in_pprof", "page-faults") {
        return;
    }
    let options = format!("{FILE},event=page-faults+cpu+malloc+wall,freq=500");
    assert_eq!(workspace.run(workspace.preloaded("./several", &options).arg("1")).success().stderr, "");
    assert_cpu_and_faults(&workspace, 1);
    assert_eq!(total_in(&stacks_of(&workspace, FILE, "malloc"), ";allocations;"), 100 * 1234);
    // A busy machine makes a nap longer.
    let naps = seconds_in(&stacks_of(&workspace, FILE, "wall"), ";nap;");
    assert!(naps > 0.2 && seconds_in(&stacks_of(&workspace, FILE, "cpu"), ";nap;") < 0.05, "{naps}");

    let types = "samples/count page-faults/count[dflt] cpu_samples/count cpu/nanoseconds malloc_samples/count malloc/bytes";
    assert!(workspace.go_pprof(&["-raw", FILE]).contains(types));
    let bytes = workspace.go_pprof(&["-top", "-sample_index=malloc", "-unit=B", "-focus=allocations", FILE]);
    assert!(bytes.contains("accounting for 123400B"), "{bytes}");
}

#[test]
fn each_event_has_its_own_rate() {
    let workspace = with_program("several.c", &[]);
    if !has_event(&workspace, "each_its_own_rate", "page-faults") {
        return;
    }
    workspace
        .sigprof(&["record", "-e", "cpu+page-faults", "-i", "10", "-o", FILE, "./several", "1"])
        .success();
    let samples = |event: &str, step: &str| total_in(&stacks_of(&workspace, FILE, event), step);
    assert!(samples("page-faults_samples", ";faults;").abs_diff(300) <= 15);
    assert!(samples("samples", ";long_work;").abs_diff(400) <= 100);
}

#[test]
fn threads_that_were_there_before_count_every_event_in_each_profile() {
    let workspace = with_program("started.c", &[]);
    if !has_event(&workspace, "threads_from_before", "page-faults") {
        return;
    }
    let options = [
        "a.pb,event=cpu+malloc+syscall",
        "b.pb,event=wall",
        "c.pb,event=page-faults+syscall+malloc+free+mmap",
    ];
    workspace.run(workspace.unprivileged("./started").args(options)).success();
    for file in ["a.pb", "c.pb"] {
        let totals =
            ["malloc", "syscall"].map(|event| total_in(&stacks_of(&workspace, file, event), ";work;"));
        assert_eq!(totals, [1_234_500, 100], "{file}");
    }
}

/// Our handler calls `memcpy` and makes system calls, so each of these events could set off the other for ever.
#[test]
fn events_that_the_handler_causes_stay_exact_together() {
    let workspace = with_program("counts.c", &[]);
    if !has_kernel(&workspace, "events_of_the_handler") {
        return;
    }
    let events = "event=memcpy+raw_syscalls:sys_enter+page-faults+cpu,freq=5000";
    for (kind, event, count) in [("copies", "memcpy", 400), ("system_calls", "raw_syscalls:sys_enter", 700)] {
        workspace.run(&mut privileged(&workspace, events, &["./counts", kind])).success();
        assert_eq!(total_in(&stacks_of(&workspace, FILE, event), &format!(";{kind};")), count);
    }
}

#[test]
fn what_cannot_be_had_together_is_refused() {
    let workspace = with_program("counts.c", &[]);
    let refusal =
        |options: &str| workspace.run(workspace.preloaded("./counts", options).arg("calls")).success().stderr;
    assert!(refusal("out.prof,event=cpu+wall").contains("holds one event; end the name in .pb.gz"));
    assert!(refusal("out.pb,event=cpu+").contains("has an empty name"));
    assert!(refusal("out.pb,event=a+b+c+d+e+f+g+h+i").contains("up to 8 events"));
    assert!(refusal("out.pb,event=cpu+wall,interval=5").contains("give a time with its unit"));
    if has_event(&workspace, "too_many_breakpoints", "malloc") {
        assert!(
            refusal("out.pb,event=malloc+mmap+read+write+send").contains("'send': no debug register is free")
        );
    }
    assert_eq!((refusal("event=cpu+wall"), workspace.files("out.").len()), (String::new(), 0));
    assert!(workspace.files("counts-")[0].ends_with(".pb.gz"));
}
