//! The example of a backtrace callback.

use crate::common::seconds_in;
use crate::support::Workspace;

#[test]
fn the_profile_has_the_guests_functions_and_their_shares() {
    let workspace = Workspace::new();
    let flags = ["-std=c99", "-Wall", "-Wextra", "-pedantic", "-Werror"];
    let program = workspace.compile_linked("examples/interpreter.c", "interpreter", &flags);
    workspace.run(&mut workspace.unprivileged(program)).success();
    let stacks = workspace.folded("guest.prof");
    let share = |frames| seconds_in(&stacks, frames) / seconds_in(&stacks, "");
    assert!((share("guest:start;guest:sign;guest:hash") - 0.75).abs() < 0.15, "{stacks:?}");
    assert!((share("guest:start;guest:verify;guest:hash") - 0.25).abs() < 0.15, "{stacks:?}");
    assert_eq!(share("main"), 0.0);
}
