//! Everything at once, at 10 kHz. The program checks itself for leaks.

use crate::support::{Profile, Workspace};

fn soak(seconds: &str) {
    let workspace = Workspace::new();
    let plugin = workspace.compile("tests/programs/soak.c", "plugin.so", &["-DPLUGIN", "-shared", "-fPIC"]);
    let program = workspace.compile_linked("tests/programs/soak.c", "soak", &[]);
    let outcome = workspace.run(workspace.unprivileged(program).arg(plugin).arg(seconds)).success();
    print!("{}", outcome.stderr);
    assert_eq!(outcome.stdout, "ok\n");
    assert!(Profile::read(workspace.path("out.prof")).seconds_in(&["main", "burn"]) > 0.04);
}

#[test]
fn five_seconds() {
    soak("3.5");
}

#[test]
#[ignore = "it takes a minute"]
fn one_minute() {
    soak("60");
}
