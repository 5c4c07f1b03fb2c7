//! Real programs, read by `go tool pprof` from their addresses.

use super::common::*;
use crate::support::{Jdk, Workspace, source};

fn top(workspace: &Workspace, port: u16, seconds: u32) -> String {
    let url = format!("http://127.0.0.1:{port}/debug/pprof/profile?seconds={seconds}");
    pprof(workspace, &["-top", "-nodefraction=0", &url])
}

#[test]
fn pprof_names_the_hot_functions_of_redis() {
    let (workspace, port, redis_port) = (Workspace::new(), free_port(), free_port());
    let number = redis_port.to_string();
    let mut redis = workspace.preloaded("redis-server", &format!("listen=127.0.0.1:{port},freq=1000"));
    let redis =
        Host::spawn(redis.args(["--bind", "127.0.0.1", "--port", &number, "--save", "", "--logfile", "log"]));
    eventually("redis listens", || is_listening(redis_port));
    let mut benchmark = workspace.command("redis-benchmark");
    benchmark.args(["-h", "127.0.0.1", "-p", &number, "-t", "set", "-n", "1000000000", "-P", "32", "--csv"]);
    let _benchmark = Host::spawn(&mut benchmark);
    let table = top(&workspace, port, 2);
    for function in ["aeMain", "readQueryFromClient", "processCommand", "setGenericCommand"] {
        assert!(
            table.lines().any(|line| line.ends_with(&format!(" {function}"))),
            "no {function} in {table}"
        );
    }
    assert_eq!(redis.stderr(), "");
}

#[test]
fn java_frames_are_named_by_agent_or_preloading() {
    let workspace = Workspace::new();
    workspace
        .run(workspace.command("javac").args(["-d", "."]).arg(source("tests/programs/java/Served.java")))
        .success();
    for is_agent in [true, false] {
        let (port, mut java) = (free_port(), workspace.command("java"));
        if is_agent {
            java.arg(format!("-agentpath:{}=listen={port}", workspace.library().display()));
        } else {
            java.env("LD_PRELOAD", workspace.library()).env("SIGPROF", format!("listen={port}"));
        }
        let mut host = Host::spawn(java.args(["-XX:-UsePerfData", "Served"]));
        host.answer();
        let table = top(&workspace, port, 1);
        assert!(table.contains("Served.crunch"), "{table}");
        assert_eq!(host.stderr(), "");
    }
}

/// Our Java thread is there once we have asked for JVMTI, which slows virtual threads.
#[test]
fn a_jvm_with_virtual_threads_is_left_alone_until_the_first_request() {
    let Some(jdk) = Jdk::of_version(21) else { return };
    let workspace = Workspace::new();
    jdk.compile(&workspace, "java21/Virtual.java");
    for is_agent in [true, false] {
        let (port, mut java) = (free_port(), jdk.java(&workspace));
        if is_agent {
            java.arg(format!("-agentpath:{}=listen={port}", workspace.library().display()));
        } else {
            java.env("LD_PRELOAD", workspace.library()).env("SIGPROF", format!("listen={port}"));
        }
        let mut host = Host::spawn(java.args(["Virtual", "60000"]));
        host.answer();
        let has_our_thread = || host.thread_names().contains(&"sigprof".into());
        eventually("no thread of ours waits to join", || !has_our_thread());
        let table = top(&workspace, port, 1);
        assert!(table.contains("Virtual.controller") && has_our_thread(), "{table}");
        assert_eq!(host.stderr(), "");
    }
}

#[test]
fn generated_code_is_named_from_a_jitdump() {
    let (workspace, port) = (Workspace::new(), free_port());
    let jit = workspace.compile("tests/programs/jit/dumped_code.c", "jit", &[]);
    let mut host = Host::spawn(workspace.preloaded(jit, &format!("listen={port}")).arg("served"));
    host.answer();
    let table = top(&workspace, port, 1);
    assert!(table.contains(" first") && table.contains(" outer"), "{table}");
}
