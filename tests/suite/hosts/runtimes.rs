//! Language runtimes that have their own ideas about signals.

use super::runner::under_each_engine;
use crate::support::{Profile, Workspace, source};

#[test]
fn go_with_cgo() {
    let build = Workspace::new();
    let mut go = build.command("go");
    go.args(["build", "-o", "host"]).arg(source("tests/programs/go_with_c.go"));
    build.run(go.env("CGO_ENABLED", "1").env("CC", "gcc")).success();
    under_each_engine(|workspace, options| {
        let outcome = workspace.run(&mut workspace.preloaded(build.path("host"), options)).success();
        assert_eq!((&*outcome.stdout, &*outcome.stderr), ("ok\n", ""));
        // Go exits by a raw system call, so the last save is missing.
        let seconds = Profile::read(workspace.path("out.prof")).seconds();
        assert!(seconds > 0.8 * outcome.cpu_seconds - 0.4, "{seconds} s of {}", outcome.cpu_seconds);
    });
}
