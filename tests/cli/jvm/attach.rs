//! `jcmd PID JVMTI.agent_load`.

use crate::common::{assert_seconds, seconds_in};
use crate::support::Workspace;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

#[test]
fn jcmd_starts_flushes_and_stops() {
    let workspace = Workspace::new();
    let errors = std::fs::File::create(workspace.path("errors")).unwrap();
    let mut command = workspace.java(&["-Xcheck:jni", "Stages"]);
    // It ends with its input, so also if the test fails.
    let mut java = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(errors).spawn().unwrap();
    let (mut input, mut output) =
        (java.stdin.take().unwrap(), BufReader::new(java.stdout.take().unwrap()).lines());
    let mut run_stage = move |stage: &str| {
        writeln!(input, "{stage}").unwrap();
        assert_eq!(output.next().unwrap().unwrap(), stage);
    };
    let load = |options: &str| -> i32 {
        let mut jcmd = workspace.jdk_command(workspace.command("jcmd"));
        jcmd.args([&java.id().to_string(), "JVMTI.agent_load"]).arg(workspace.library()).arg(options);
        let text = workspace.run(&mut jcmd).success().stdout;
        text.rsplit_once("return code:").unwrap_or_else(|| panic!("{text}")).1.trim().parse().unwrap()
    };

    run_stage("second");
    assert_eq!(load("file=cpu.pb.gz"), -libc::EINVAL);
    assert_eq!(load("\"start,file=cpu.pb.gz,freq=1000\""), 0);
    run_stage("first");
    assert_eq!(load("flush"), 0);
    let flushed = workspace.folded_thread("cpu.pb.gz", "main");
    assert_seconds(seconds_in(&flushed, "Stages.main;Stages.run;Stages.first;Stages.spin"), 0.2);
    run_stage("threads");
    assert_eq!(load("stop"), 0);
    run_stage("second");
    assert_eq!(load("stop"), -libc::ESRCH);
    let stopped = workspace.folded("cpu.pb.gz");
    assert_seconds(seconds_in(&stopped, "Stages.first;Stages.spin"), 0.4);
    assert_seconds(seconds_in(&stopped, "Stages.second;Stages.spin"), 0.2);

    assert_eq!(load("again.pb.gz"), 0);
    run_stage("first");
    drop(run_stage);
    assert!(java.wait().unwrap().success());
    assert!(seconds_in(&workspace.folded("again.pb.gz"), "Stages.first;Stages.spin") > 0.1);
    let errors = std::fs::read_to_string(workspace.path("errors")).unwrap();
    // From JDK 21 on, the JVM warns of any agent that is loaded late.
    let errors: Vec<_> =
        errors.lines().filter(|line| !line.contains("agent") && !line.contains("serviceability")).collect();
    assert!(matches!(errors[..], [cut, _] if cut.contains("two kinds of quotes")), "{errors:?}");
}

#[test]
fn from_outside_one_line_gives_the_command_for_names() {
    let workspace = Workspace::new();
    let mut java = workspace.java(&["-XX:-UsePerfData", "Served"]).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(java.stdout.take().unwrap()).lines().next();
    let outcome = workspace.sigprof(&["record", "-p", &java.id().to_string(), "-d", "0.5"]);
    java.kill().and_then(|()| java.wait()).unwrap();
    let said = outcome.success().stderr;
    assert_eq!(
        said.matches(&format!("no names; run `jcmd {} Compiler.perfmap`", java.id())).count(),
        1,
        "{said}"
    );
}
