//! Calls that must fail. The programs check each error and its message, and the tests what is left on disk.

use super::common::{assert_about, assert_holds, run_linked};
use crate::support::{Profile, Workspace};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

const OLD_CONTENTS: &str = "an older profile";

fn make_old_file(workspace: &Workspace, name: &str, mode: u32) {
    fs::write(workspace.path(name), OLD_CONTENTS).unwrap();
    fs::set_permissions(workspace.path(name), Permissions::from_mode(mode)).unwrap();
}

#[test]
fn a_bad_path_or_option_is_named_and_changes_no_file() {
    let workspace = Workspace::new();
    make_old_file(&workspace, "kept.prof", 0o666);
    make_old_file(&workspace, "read-only.prof", 0o444);
    fs::create_dir(workspace.path("folder")).unwrap();
    run_linked(&workspace, "refused_start.c", &[]);
    for name in ["kept.prof", "read-only.prof"] {
        assert_eq!(fs::read_to_string(workspace.path(name)).unwrap(), OLD_CONTENTS);
        assert_eq!(workspace.files(name), [name]);
    }
}

#[test]
fn wrong_calls_leave_the_running_profile_alone() {
    let workspace = Workspace::new();
    make_old_file(&workspace, "kept.prof", 0o666);
    run_linked(&workspace, "misuse.c", &[]);
    let profile = assert_holds(&workspace, "cpu.prof", &[("before_misuse", 0.15), ("after_misuse", 0.15)]);
    assert_eq!(profile.period_us, 1000);
    assert_eq!(fs::read_to_string(workspace.path("kept.prof")).unwrap(), OLD_CONTENTS);
    assert_eq!(workspace.files("program"), ["program"]);
}

#[test]
fn a_full_disk_is_reported_and_the_next_profile_is_clean() {
    let workspace = Workspace::new();
    run_linked(&workspace, "full_device.c", &[]);
    assert_holds(&workspace, "cpu.prof", &[("unwritten", 0.0), ("written", 0.15)]);
}

#[test]
fn a_size_limit_is_reported_and_what_was_written_stays_whole() {
    let workspace = Workspace::new();
    run_linked(&workspace, "size_limit.c", &[]);
    assert_about(Profile::read(workspace.path("cpu.prof")).seconds_in(&["fits"]), 0.15);
}
