//! The ways into a JVM that is starting.

use crate::common::{assert_seconds, seconds_in};
use crate::support::{Workspace, release_dir};

const FIRST: &str = "Stages.main;Stages.run;Stages.first;Stages.spin";

#[test]
fn record_finds_a_jvm_that_a_script_starts_and_the_program_sees_nothing() {
    let workspace = Workspace::new();
    let plain = workspace.run_quietly(&mut workspace.java(&["-Xcheck:jni", "Stages", "look", "first"]));
    let script = "java -Xcheck:jni Stages look first 2>errors; true";
    let mut record = workspace.jdk_command(workspace.sigprof_command(&["record", "--", "sh", "-c", script]));
    assert_eq!(workspace.run(&mut record).success().stdout, plain);
    assert_eq!(std::fs::read_to_string(workspace.path("errors")).unwrap(), "");
    assert_seconds(seconds_in(&workspace.folded_thread("profile.pb.gz", "main"), FIRST), 0.2);
}

#[test]
fn an_agent_beside_a_preloaded_copy_leaves_the_profile_to_that() {
    let workspace = Workspace::new();
    let agent = workspace.agent_flag("other.pb.gz");
    let mut record =
        workspace.jdk_command(workspace.sigprof_command(&["record", "java", &agent, "Stages", "first"]));
    let outcome = workspace.run(&mut record).success();
    assert!(outcome.stderr.contains("already"), "{}", outcome.stderr);
    assert_seconds(seconds_in(&workspace.folded("profile.pb.gz"), FIRST), 0.2);
    assert_eq!(workspace.files("other"), [""; 0]);
}

#[test]
fn a_second_agent_leaves_the_profile_to_the_first() {
    let workspace = Workspace::new();
    std::fs::copy(workspace.library(), workspace.path("copy.so")).unwrap();
    let second = format!("-agentpath:{}=other.pb.gz", workspace.path("copy.so").display());
    let first = workspace.agent_flag("cpu.pb.gz,freq=1000");
    let outcome = workspace.run(&mut workspace.java(&[&first, &second, "Stages", "first"])).success();
    assert!(outcome.stderr.contains("already"), "{}", outcome.stderr);
    assert_seconds(seconds_in(&workspace.folded("cpu.pb.gz"), FIRST), 0.2);
    assert_eq!(workspace.files("other"), [""; 0]);
}

#[test]
fn with_bad_options_the_program_runs_unprofiled() {
    let workspace = Workspace::new();
    let outcome =
        workspace.run(&mut workspace.java(&[&workspace.agent_flag("frq=10"), "Stages", "go"])).success();
    assert_eq!(outcome.stdout, "go\n");
    assert_eq!(outcome.stderr, "sigprof: unknown option 'frq'; did you mean 'freq'?\n");
}

#[test]
fn the_example_agent_gets_java_names_however_it_is_linked() {
    let workspace = Workspace::new();
    let javac = workspace.run(workspace.command("sh").args(["-c", "command -v javac"])).success().stdout;
    let include = std::fs::canonicalize(javac.trim()).unwrap().ancestors().nth(2).unwrap().join("include");
    let includes = [include.join("linux"), include].map(|folder| format!("-isystem{}", folder.display()));
    let flags = [
        "-shared",
        "-fPIC",
        "-std=c99",
        "-Wall",
        "-Wextra",
        "-pedantic",
        "-Werror",
        &includes[0],
        &includes[1],
    ];
    let archive = release_dir().join("libsigprof.a");
    let static_flags =
        [&flags[..], &[archive.to_str().unwrap(), "-Wl,-z,muldefs", "-Wl,--gc-sections"]].concat();
    for agent in [
        workspace.compile_linked("examples/jvmti_agent.c", "shared.so", &flags),
        workspace.compile("examples/jvmti_agent.c", "static.so", &static_flags),
    ] {
        let flag = format!("-agentpath:{}", agent.display());
        assert_eq!(
            workspace.run_quietly(&mut workspace.java(&[&flag, "-Xcheck:jni", "Stages", "nap", "first"])),
            "nap\nfirst\n"
        );
        assert_seconds(seconds_in(&workspace.folded("cpu.pb.gz"), FIRST), 0.2);
        std::fs::remove_file(workspace.path("cpu.pb.gz")).unwrap();
    }
}
