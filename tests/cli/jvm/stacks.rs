//! What a profile of a JVM holds.

use super::line_with;
use crate::common::{assert_seconds, seconds_in};
use crate::support::Workspace;

#[test]
fn java_and_zlib_share_one_stack_and_split_the_time_as_they_did() {
    let workspace = Workspace::new();
    let output = workspace.profile_java("file=cpu.pb.gz,freq=1000", &["Main", "2000"]);
    let mut stacks = workspace.folded_thread("cpu.pb.gz", "main");
    for (method, truth) in ["squeeze", "compute", "dispatch"].into_iter().zip(output.split_whitespace()) {
        assert_seconds(
            seconds_in(&stacks, &format!("Main.main;Main.{method}")),
            truth.parse::<f64>().unwrap() / 1e9,
        );
    }
    let into_zlib =
        "java.util.zip.Deflater.deflateBytesBytes;Java_java_util_zip_Deflater_deflateBytesBytes;deflate";
    assert!(seconds_in(&stacks, into_zlib) > 0.8 * seconds_in(&stacks, "Main.squeeze"));
    for inner in ["Main.compute;Main.mix", "Main.dispatch;Main$Circle.area", "arraycopy", "os::javaTimeNanos"]
    {
        assert!(
            stacks.iter().any(|(stack, _)| stack.starts_with("Main.main;") && stack.contains(inner)),
            "{inner}"
        );
    }
    // These run before `main` does.
    stacks.retain(|(stack, _)| {
        ["Main.<clinit>", "LauncherHelper", "JNI_CreateJavaVM"].iter().all(|root| !stack.contains(root))
    });
    let share = seconds_in(&stacks, "Main.main") / seconds_in(&stacks, "");
    assert!(
        share > 0.95,
        "{share}: {:?}",
        stacks.iter().filter(|(stack, _)| !stack.contains("Main.main")).collect::<Vec<_>>()
    );
    assert!(seconds_in(&workspace.folded("cpu.pb.gz"), "CompileBroker::compiler_thread_loop") > 0.0);

    let line = line_with("java/Main.java", "// the hot line");
    let top = workspace.go_pprof(&["-top", "-lines", "-symbolize=none", "cpu.pb.gz"]);
    assert!(top.contains(&format!("Main.mix Main.java:{line}")), "{top}");
}

/// Its code leaves the frame pointer alone, which then points at a frame far outside.
#[test]
fn stubs_lead_to_their_callers_under_the_first_compiler_too() {
    let workspace = Workspace::new();
    workspace.profile_java("file=cpu.pb.gz,freq=2000", &["-XX:TieredStopAtLevel=1", "Main", "500"]);
    let mut stacks = workspace.folded("cpu.pb.gz");
    stacks.retain(|(stack, _)| stack.ends_with(";itable stub"));
    assert!(seconds_in(&stacks, "Main.main;Main.dispatch;") > 0.5 * seconds_in(&stacks, ""), "{stacks:?}");
}

#[test]
fn the_interpreter_gives_the_line_that_is_running() {
    let workspace = Workspace::new();
    workspace.profile_java("file=cpu.pb.gz,freq=1000", &["-Xint", "Stages", "first"]);
    assert_seconds(
        seconds_in(&workspace.folded("cpu.pb.gz"), "Stages.main;Stages.run;Stages.first;Stages.spin"),
        0.2,
    );
    let line = line_with("java/Stages.java", "sink * 31");
    let top = workspace.go_pprof(&["-top", "-lines", "-symbolize=none", "cpu.pb.gz"]);
    assert!(top.contains(&format!("Stages.spin Stages.java:{line}")), "{top}");
}

#[test]
fn threads_have_their_whole_java_names() {
    let workspace = Workspace::new();
    workspace.profile_java("file=cpu.pb.gz,freq=1000", &["Stages", "threads"]);
    let named = workspace.folded_thread("cpu.pb.gz", "a worker with a long name \u{e9}\u{1f680}");
    assert_seconds(seconds_in(&named, "Stages.first"), 0.2);
    assert!(
        seconds_in(&workspace.folded_thread("cpu.pb.gz", "a worker that renamed itself"), "Stages.second")
            > 0.0
    );
}

#[test]
fn a_deep_stack_is_cut_and_a_halt_loses_no_names_in_the_legacy_format() {
    let workspace = Workspace::new();
    workspace.profile_java("file=cpu.prof,freq=1000,depth=100", &["Stages", "deep", "halt"]);
    let mut stacks = workspace.folded("cpu.prof");
    assert_seconds(seconds_in(&stacks, "Stages.descend;Stages.spin"), 0.2);
    stacks.retain(|(stack, _)| stack.ends_with("Stages.spin"));
    for (stack, _) in stacks {
        assert!(
            stack.starts_with("profiler_cut_stack;Stages.descend;") && stack.split(';').count() == 101,
            "{stack}"
        );
    }
}

#[test]
fn wall_time_has_the_java_frames_of_sleeping_threads() {
    let workspace = Workspace::new();
    let output = workspace.profile_java("file=wall.pb.gz,event=wall", &["-Xcheck:jni", "Stages", "nap"]);
    assert_eq!(output, "nap\n");
    let seconds = seconds_in(
        &workspace.folded_thread("wall.pb.gz", "main"),
        "Stages.run;Stages.nap;java.lang.Thread.sleep",
    );
    assert!(seconds > 0.25, "{seconds}");
    workspace.sigprof(&["convert", "wall.pb.gz", "--by", "thread", "-o", "threads.folded"]).success();
    assert!(seconds_in(&workspace.folded("threads.folded"), "thread sigprof;") < 0.1 * seconds);
}

#[test]
fn counted_events_have_java_frames() {
    let workspace = Workspace::new();
    workspace.profile_java("file=faults.pb.gz,event=page-faults", &["Stages", "look"]);
    assert!(seconds_in(&workspace.folded("faults.pb.gz"), "Stages.main;Stages.run;") > 0.0);
}
