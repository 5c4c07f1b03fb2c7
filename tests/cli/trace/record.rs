//! `sigprof trace record`. Only the first two tests meet the machine's own PMU, or the lack of one.

use super::record_mock::{Mock, Running, SCRIPT, assert_says, signal};
use crate::support::{Workspace, skip};
use std::fs;
use std::os::unix::process::ExitStatusExt;

fn has_hardware() -> bool {
    fs::exists("/sys/bus/event_source/devices/intel_pt").unwrap()
}

#[test]
fn on_hardware_the_trace_ends_at_the_trigger() {
    if !has_hardware() {
        return skip("live recording of a trace", skip::NO_INTEL_PT);
    }
    let live = Mock(Workspace::new());
    live.0.compile(SCRIPT, "script", &[]);
    let arguments =
        ["trace", "record", "--trigger", "slow_request", "./script", "early=100", "hit", "late=100"];
    assert_says(&live.0.sigprof(&arguments).success(), &["entered 'slow_request'"]);
    live.assert_steps(&[(100, 0)]);
}

#[test]
fn without_hardware_one_line_points_to_sampling() {
    let workspace = Workspace::new();
    assert!(workspace.sigprof(&["trace", "record", "--help"]).stdout.contains("not been run on hardware"));
    if has_hardware() {
        return skip("the refusal to record a trace", skip::HAS_INTEL_PT);
    }
    let outcome = workspace.sigprof(&["trace", "record", "--", "echo", "ran"]);
    assert_eq!((outcome.status.code(), &*outcome.stdout, outcome.stderr.lines().count()), (Some(1), "", 1));
    assert_says(&outcome, &["no Intel Processor Trace", "`sigprof record`"]);
    assert!(!workspace.path("perf.data").exists());
    assert!(workspace.sigprof(&["doctor"]).stdout.contains("traces cannot be recorded"));
}

#[test]
fn mock_a_command_keeps_its_output_and_status_and_is_traced_to_its_exit() {
    let Some(mock) = Mock::new(&[]) else { return };
    let outcome = mock.record("-- ./script early=3 late=2 wait exit=7");
    assert_eq!((&*outcome.stdout, outcome.status.code()), ("waiting\n", Some(7)));
    assert_says(
        &outcome,
        &["snapshot at exit", "from 1 thread in perf.data", "sigprof trace dump perf.data"],
    );
    mock.assert_steps(&[(3, 2)]);
}

#[test]
fn mock_perf_reads_the_settings_the_times_and_the_machine() {
    let Some(mock) = Mock::new(&[]) else { return };
    if !mock.0.has_perf() {
        return skip("perf's reading of a trace's header", "install perf");
    }
    mock.record("./script early=1").success();
    let perf = |arguments: &str| {
        let text = mock
            .0
            .run(mock.0.command("perf").args(arguments.split(' ')).env("HOME", mock.0.path("")))
            .success()
            .stdout;
        text.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let text = perf("script -f --header -I -D");
    assert!(perf("buildid-list -f").contains("/script"));
    let settings = "PMU Type 77 Time Shift 10 Time Muliplier 512 Time Zero 1000 Cap Time Zero 1 TSC bit 0x400 \
        NoRETComp bit 0x800 Have sched_switch 0 Snapshot mode 1 Per-cpu maps 0 MTC bit 0x200";
    let more = [
        "TSC:CTC numerator 176 TSC:CTC denominator 2 CYC bit 0x2 Max non-turbo ratio 21",
        "config = 0x1082603",
    ];
    let machine =
        ["arch : x86_64", "cpuid : ", "name = intel_pt/pt=1,", "PERF_RECORD_ITRACE_START", ">]: r-xp [vdso]"];
    for part in [settings].into_iter().chain(more).chain(machine) {
        assert!(text.replace("Multiplier", "Muliplier").contains(part), "no '{part}' in: {text}");
    }
    assert!(!text.contains("PERF_RECORD_SAMPLE"), "{text}");
    let in_time_order = perf("script -f --itrace=c --show-task-events -F comm,time,ip,sym,addr");
    let places =
        ["PERF_RECORD_COMM exec", "early_step", "PERF_RECORD_EXIT"].map(|part| in_time_order.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{in_time_order}");

    // The mock's step is moved into the vDSO, which perf has never cached in this home.
    let mut bytes = fs::read(mock.0.path("perf.data")).unwrap();
    let find = |part: &[u8]| bytes.windows(part.len()).position(|it| it == part).unwrap();
    let (vdso_start, step_address) = (find(b"[vdso]") - 56, find(&[2, 0x23, 0x99, 1, 0x71]) + 5);
    bytes.copy_within(vdso_start..vdso_start + 6, step_address);
    fs::write(mock.0.path("moved.data"), bytes).unwrap();
    let instructions = perf("script -i moved.data --itrace=i1i -F ip,dso");
    assert!(instructions.contains("([vdso])"), "{instructions}");
}

#[test]
fn mock_later_threads_and_children_are_traced_and_outlive_their_end() {
    let Some(mock) = Mock::new(&[]) else { return };
    let outcome =
        mock.record("./script early=1 thread traced early=2 fork traced early=3 exec late=4").success();
    assert_says(&outcome, &["from 3 threads"]);
    mock.assert_steps(&[(1, 0), (2, 0), (3, 4)]);
}

#[test]
fn mock_a_thread_that_calls_exec_is_traced_on_under_its_new_id() {
    let Some(mock) = Mock::new(&[]) else { return };
    mock.record("./script thread traced early=2 exec traced late=3").success();
    mock.assert_steps(&[(0, 3), (2, 0)]);
}

#[test]
fn mock_a_thread_whose_birth_was_lost_is_found() {
    let Some(mock) = Mock::new(&[]) else { return };
    let mut recorder =
        Running::start(&mut mock.command("./script wait pin renames=5000 thread wait traced early=2"));
    recorder.await_script();
    recorder.miss_until_next_wait();
    assert_says(&recorder.finish().success(), &["came too fast to follow"]);
    mock.assert_steps(&[(2, 0)]);
}

#[test]
fn mock_code_still_decodes_when_its_records_have_been_summed_up() {
    let Some(mock) = Mock::new(&[]) else { return };
    // Few enough at a time for a ring. Each thread waits until the recorder has caught up.
    let script = format!("./script early=1 fork traced {}late=2", "renames=2000 thread traced ".repeat(34));
    mock.record(&format!("--size 16K {script}")).success();
    mock.assert_steps(&[(0, 2), (1, 0)]);
    let bytes = fs::read(mock.0.path("perf.data")).unwrap();
    let renames = bytes.windows(8).filter(|&text| text == b"renamed\0").count();
    assert!((65_000..66_000).contains(&renames), "{renames}");
}

#[test]
fn mock_a_wrapped_ring_keeps_the_latest_steps() {
    let Some(mock) = Mock::new(&[]) else { return };
    assert_says(&mock.record("--size 16K ./script early=1000 late=100").success(), &["1 ring had wrapped"]);
    // A step takes 44 bytes.
    mock.assert_steps(&[(16384 / 44 - 100, 100)]);
}

#[test]
fn mock_a_signal_takes_the_snapshot_and_still_reaches_the_command() {
    let Some(mock) = Mock::new(&[]) else { return };
    for (number, group, steps) in [(libc::SIGINT, -1, 1), (libc::SIGTERM, 1, 2), (libc::SIGHUP, 1, 3)] {
        let mut recorder = Running::start(&mut mock.command(&format!("./script early={steps} wait late=1")));
        recorder.await_script();
        signal(group * recorder.id(), number);
        recorder.await_message("snapshot on a signal");
        assert_eq!(recorder.finish().status.signal(), Some(number));
        mock.assert_steps(&[(steps, 0)]);
    }
}

#[test]
fn mock_attaching_covers_old_and_new_threads_until_ctrl_c_or_exit() {
    let Some(mock) = Mock::new(&[]) else { return };
    let mut target = mock.target("early=9 thread wait early=2 thread traced early=3 wait late=4");
    let recorder = mock.attach(&target, "");
    target.resume();
    target.await_script();
    signal(recorder.id(), libc::SIGINT);
    assert_says(&recorder.finish().success(), &["snapshot on a signal"]);
    mock.assert_steps(&[(2, 0), (3, 0)]);

    let recorder = mock.attach(&target, "");
    assert_eq!(target.finish().success().stdout, "done\n");
    assert_says(&recorder.finish().success(), &["snapshot at exit"]);
    mock.assert_steps(&[(0, 4)]);
}

#[test]
fn mock_rings_shrink_when_locked_memory_is_short() {
    let Some(mock) = Mock::new(&[]) else { return };
    let outcome = mock.0.run(mock.command("./script early=2").env("MOCK_PMU", "short-of-memory")).success();
    assert_says(&outcome, &["1 thread had a smaller ring, down to 65.54 kB"]);
    mock.assert_steps(&[(2, 0)]);
}

#[test]
fn mock_mistakes_are_named_and_the_old_file_is_kept() {
    let Some(mock) = Mock::new(&[]) else { return };
    let old = mock.0.path("perf.data");
    mock.record("./script early=1").success();
    let before = fs::read(&old).unwrap();
    for (arguments, quirks, status, cause) in [
        ("-o absent/perf.data echo ran", "", 1, "cannot write absent/perf.data"),
        ("--size 1K echo ran", "", 2, "from 16K to 1G"),
        ("--size 1.5M echo ran", "", 2, "a whole number"),
        ("--trigger \r echo ran", "", 2, "the name of a function"),
        ("-p 4294967295", "", 1, "there is no process"),
        ("-p 1 echo ran", "", 2, "cannot be used with"),
        ("./absent", "", 127, "cannot run ./absent"),
        ("--trigger main ./mock_pmu.so/file", "", 126, "cannot run"),
        ("echo ran", "busy", 1, "in use by another tracer"),
        ("true", "", 1, "no thread ran while it was traced"),
    ] {
        let outcome = mock.0.run(mock.command(arguments).env("MOCK_PMU", quirks));
        assert_says(&outcome, &[cause]);
        assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(status), ""), "{arguments}");
    }
    assert_eq!(fs::read(old).unwrap(), before);
}
