//! Code whose rules are only in `.debug_frame` has whole stacks, and a file that has changed does no harm.

use crate::support::{Profile, Workspace};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Command;

const OPTIONS: &str = "out.prof,freq=1000";
const GUESSED: &str = "profiler_guessed_callers";
const NO_EH_FRAME: [&str; 2] = ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"];
const LIBRARY: [&str; 2] = ["-shared", "-fPIC"];

fn build(workspace: &Workspace, output: &str, flags: &[&str]) -> PathBuf {
    let flags = [flags, &NO_EH_FRAME].concat();
    workspace.compile("tests/programs/unwind/nested_work.c", output, &flags)
}

fn build_caller(workspace: &Workspace, flags: &[&str]) -> PathBuf {
    workspace.compile("tests/programs/unwind/calls_library.c", "program", flags)
}

fn profile_of(workspace: &Workspace, command: &mut Command) -> Profile {
    workspace.run(command).success();
    Profile::read(workspace.path("out.prof"))
}

/// The words of `readelf`'s line for `.debug_frame`, from its address on.
fn section_header(workspace: &Workspace, file: &str) -> Vec<String> {
    let listing = workspace.run(workspace.command("readelf").args(["-SW", file])).success().stdout;
    let (_, rest) = listing.split_once(" .debug_frame ").expect("there is no .debug_frame");
    rest.lines().next().unwrap().split_whitespace().skip(1).map(String::from).collect()
}

#[track_caller]
fn assert_whole(profile: &Profile, caller: &str, case: &str) {
    let exact = profile.stacks.iter().filter(|stack| {
        stack.functions.get(..4).is_some_and(|it| it == ["innermost", "middle", "outermost", caller])
            && !stack.functions.iter().any(|name| name.starts_with("profiler_"))
    });
    let (exact, all) = (exact.map(|stack| stack.seconds).sum::<f64>(), profile.seconds_in(&["innermost"]));
    assert!(all > 0.1 && exact > 0.95 * all, "{case}: {exact} s of {all} s are whole");
}

#[test]
fn in_a_program() {
    for flags in [&["-pie"][..], &["-no-pie", "-O0"], &["-gz=zlib"], &["-Wl,--no-eh-frame-hdr"]] {
        let workspace = Workspace::new();
        let program = build(&workspace, "program", &[flags, &["-DPROGRAM"]].concat());
        assert_eq!(section_header(&workspace, "program")[4] == "C", flags == ["-gz=zlib"]);
        let profile = profile_of(&workspace, &mut workspace.preloaded(program, OPTIONS));
        assert_whole(&profile, "main", flags[0]);
    }
}

#[test]
fn in_a_library_however_it_and_the_profiler_were_loaded() {
    let linked = ["-Wl,--no-as-needed", "./work.so"];
    for (case, flags) in [("linked", &linked[..]), ("opened", &[])] {
        let workspace = Workspace::new();
        build(&workspace, "work.so", &LIBRARY);
        let program = build_caller(&workspace, flags);
        for preload in [workspace.library(), workspace.late_loader()] {
            let mut command = workspace.preloaded(&program, OPTIONS);
            assert_whole(&profile_of(&workspace, command.env("LD_PRELOAD", preload)), "caller", case);
        }
    }
}

#[test]
fn a_file_that_has_changed_is_not_used_and_callers_are_marked_as_guessed() {
    let workspace = Workspace::new();
    // A sample in its constructors would have the rules read before the change.
    let flags = [&LIBRARY[..], &["-nostartfiles"]].concat();
    let (library, program) = (build(&workspace, "work.so", &flags), build_caller(&workspace, &[]));
    let original = fs::read(&library).unwrap();
    let restore = || {
        fs::remove_file(&library).ok();
        fs::write(&library, &original).unwrap();
        fs::set_permissions(&library, Permissions::from_mode(0o777)).unwrap();
    };
    // Only its build id differs, so its rules would give whole stacks if they were used.
    let other_id = format!("-Wl,--build-id=0x{}", "ab".repeat(20));
    build(&workspace, "twin.so", &[&flags[..], &[&other_id]].concat());
    let offset = u64::from_str_radix(&section_header(&workspace, "work.so")[1], 16).unwrap();
    let truncate = format!("truncate -s {} work.so", offset + 30);
    // Preloading the library has it recorded at the start, under the name that then changes.
    let preload = format!("{} {}", workspace.library().display(), library.display());
    for change in [&truncate, "mv twin.so work.so", "rm work.so", "rm work.so && mkfifo work.so"] {
        restore();
        workspace
            .run(workspace.preloaded(&program, OPTIONS).env("LD_PRELOAD", &preload).arg(change))
            .success();
        restore();
        let profile = Profile::read(workspace.path("out.prof"));
        let (guessed, all) =
            (profile.seconds_in(&["innermost", GUESSED]), profile.seconds_in(&["innermost"]));
        assert!(all > 0.1 && guessed > 0.99 * all, "{change}: {guessed} s of {all} s are marked");
    }
}

#[test]
fn reading_the_file_leaves_the_hosts_lock_on_it_with_one_thread_or_more() {
    let workspace = Workspace::new();
    let library = build(&workspace, "libnested.so", &LIBRARY);
    let program =
        workspace.compile("tests/programs/unwind/locks_library.c", "program", &[library.to_str().unwrap()]);
    for arguments in [&[][..], &["threaded"]] {
        let profile = profile_of(&workspace, workspace.preloaded(&program, OPTIONS).args(arguments));
        // A busy machine can keep the helper thread waiting.
        let whole = profile.seconds_in(&["innermost"]) - profile.seconds_in(&[GUESSED]);
        assert!(whole > 0.15, "{arguments:?}: {whole}");
    }
}

#[test]
fn the_first_traces_that_threads_ask_for_are_exact() {
    let workspace = Workspace::new();
    let program =
        workspace.compile_linked("tests/programs/unwind/traces_together.c", "program", &NO_EH_FRAME);
    for arguments in [&[][..], &["out.prof"]].repeat(10) {
        workspace.run(workspace.unprivileged(&program).args(arguments)).success();
    }
}
