//! The oldest JDK that is supported, whose code cache and frames differ.

use super::line_with;
use crate::common::{assert_seconds, seconds_in};
use crate::support::{Jdk, Workspace};

#[test]
fn it_has_whole_stacks_and_lines_by_agent_or_preloading() {
    let Some(jdk) = Jdk::of_version(8) else { return };
    let workspace = Workspace::new();
    jdk.compile(&workspace, "java/Main.java");
    for is_preloaded in [false, true] {
        let mut java = jdk.java(&workspace);
        match is_preloaded {
            true => java.env("LD_PRELOAD", workspace.library()).env("SIGPROF", "cpu.pb.gz,freq=1000"),
            false => java.arg(workspace.agent_flag("cpu.pb.gz,freq=1000")),
        };
        let output = workspace.run_quietly(java.args(["Main", "500"]));
        let stacks = workspace.folded_thread("cpu.pb.gz", "main");
        for (method, truth) in ["squeeze", "compute", "dispatch"].into_iter().zip(output.split_whitespace()) {
            let seconds = seconds_in(&stacks, &format!("Main.main;Main.{method}"));
            assert_seconds(seconds, truth.parse::<f64>().unwrap() / 1e9);
        }
        let top = workspace.go_pprof(&["-top", "-lines", "-symbolize=none", "cpu.pb.gz"]);
        assert!(
            top.contains(&format!("Main.mix Main.java:{}", line_with("java/Main.java", "// the hot line"))),
            "{top}"
        );
    }
}
