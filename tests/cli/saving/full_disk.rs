//! What a full temporary folder costs is counted, and its cause is named.

use super::*;

/// `script` runs with `small` as a folder of 128 KB.
fn with_small_folder(workspace: &Workspace, script: &str) -> Option<Outcome> {
    let mount = "mkdir -p small && mount -t tmpfs -o size=128k none small";
    if !workspace.run(workspace.command("unshare").args(["-rm", "sh", "-c", mount])).status.success() {
        skip("saving::full_disk", "it needs root or user namespaces");
        return None;
    }
    fs::write(workspace.path("script"), format!("{mount} && export TMPDIR=$PWD/small && {script}")).unwrap();
    Some(shell(workspace, r#"unshare -rm sh script "$0""#))
}

#[test]
fn samples_that_do_not_fit_count_as_lost_even_after_a_kill() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/many_stacks.c", "stacks", &[]);
    let script = r#""$1" record -F 5000 sh -c 'ulimit -t 2; exec ./stacks cycling'; true"#;
    if let Some(outcome) = with_small_folder(&workspace, script) {
        assert_ended(&outcome, 0, "could not be saved: No space left on device");
        assert!(!outcome.stderr.contains("; 0 samples lost") && !outcome.stderr.contains("Missing are"));
        let stacks = workspace.folded(PROFILE);
        assert_seconds(seconds_in(&stacks, ""), 1.8);
        assert!(seconds_in(&stacks, "profiler_lost_samples") > 0.3 && seconds_in(&stacks, "main") > 0.0);
    }
}

#[test]
fn a_process_that_can_save_nothing_fails_the_recording() {
    let workspace = with_program("family");
    let script = r#""$1" record sh -c 'env -u LD_PRELOAD cat /dev/zero >small/full; ./family'"#;
    if let Some(outcome) = with_small_folder(&workspace, script) {
        assert_ended(&outcome, 1, "could save nothing in");
        assert_ended(&outcome, 1, "No space left on device");
    }
}
