//! Classes whose code is replaced.

use super::{classes, line_with};
use crate::support::Workspace;

#[test]
fn each_version_of_a_class_has_its_own_lines() {
    let workspace = Workspace::new();
    std::fs::write(workspace.path("manifest"), "Premain-Class: Redefined\nCan-Redefine-Classes: true\n")
        .unwrap();
    workspace.run(workspace.command("jar").args(["cfm", "agent.jar", "manifest"])).success();
    workspace.profile_java(
        "cpu.pb.gz,freq=1000",
        &["-javaagent:agent.jar", "Redefined", classes().to_str().unwrap()],
    );
    let lines = ["first", "second", "third"]
        .map(|stage| (stage, line_with("java/Redefined.java", &format!("// the {stage}"))));
    for (stage, _) in lines {
        let focus = format!("-focus=Redefined.{stage}");
        let top = workspace.go_pprof(&[
            "-top",
            "-lines",
            "-symbolize=none",
            "-nodefraction=0",
            &focus,
            "cpu.pb.gz",
        ]);
        for (other, line) in lines {
            assert_eq!(
                top.contains(&format!("loop Redefined.java:{line}")),
                other == stage,
                "{stage}: {top}"
            );
        }
    }
}
