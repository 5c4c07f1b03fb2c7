//! Virtual threads, on JDK 21 or later.

use super::line_with;
use crate::common::seconds_in;
use crate::support::{Jdk, Workspace};

/// Each stack begins with its thread.
fn profile(jdk: &Jdk, workspace: &Workspace, options: &str, arguments: &[&str]) -> Vec<(String, u64)> {
    workspace.run_quietly(jdk.java(workspace).arg(workspace.agent_flag(options)).args(arguments));
    workspace.sigprof(&["convert", "out.pb.gz", "--by", "thread", "-o", "out.folded"]).success();
    workspace.folded("out.folded")
}

#[test]
fn after_a_wait_a_stack_has_all_its_callers_or_is_marked_as_cut() {
    let Some(jdk) = Jdk::of_version(21) else { return };
    let workspace = Workspace::new();
    jdk.compile(&workspace, "java21/Virtual.java");
    let descent = format!(
        "Virtual.controller;{}Virtual.even;Virtual.query;Virtual.compute",
        "Virtual.even;Virtual.odd;".repeat(20)
    );
    for (flag, least_whole) in [("-XX:+UseG1GC", 0.9), ("-Xint", 0.9), ("-XX:+UseZGC", 0.0)] {
        let references = if flag == "-Xint" { "-XX:-UseCompressedOops" } else { "-Xmx1g" };
        let mut stacks =
            profile(&jdk, &workspace, "out.pb.gz,freq=1000", &[flag, references, "Virtual", "300"]);
        for (stack, _) in &stacks {
            let Some((callers, _)) = stack.rsplit_once(";jdk.internal.vm.Continuation.enterSpecial") else {
                continue;
            };
            assert!(
                callers.ends_with("Continuation.run") || callers.ends_with("profiler_cut_stack"),
                "{flag}: {stack}"
            );
        }
        stacks.retain(|(stack, _)| stack.contains("Virtual.query;Virtual.compute"));
        let is_whole = |stack: &str| {
            stack.contains(";java.util.concurrent.ForkJoinWorkerThread.run;") && stack.contains(&descent)
        };
        assert!(
            seconds_in(&stacks, &descent) > least_whole * seconds_in(&stacks, "") - 1e-9
                && !stacks.is_empty(),
            "{flag}: {stacks:#?}"
        );
        stacks.retain(|(stack, _)| !stack.contains(";profiler_cut_stack;") && !is_whole(stack));
        assert!(stacks.is_empty(), "{flag}: {stacks:#?}");
        if least_whole > 0.0 {
            let top = workspace.go_pprof(&[
                "-top",
                "-lines",
                "-symbolize=none",
                "-focus=Virtual.compute",
                "out.pb.gz",
            ]);
            let line = line_with("java21/Virtual.java", "the line of descent");
            assert!(top.contains(&format!("Virtual.even Virtual.java:{line}")), "{flag}: {top}");
        }
    }
}

#[test]
fn wall_time_says_where_they_wait_with_or_without_a_carrier() {
    let Some(jdk) = Jdk::of_version(21) else { return };
    let workspace = Workspace::new();
    jdk.compile(&workspace, "java21/Virtual.java");
    let mut stacks = profile(&jdk, &workspace, "out.pb.gz,event=wall", &["-Xcheck:jni", "Virtual", "waits"]);
    let pinned = seconds_in(&stacks, "Virtual.pinned;");
    assert!(pinned > 1.0, "{stacks:#?}");
    stacks.retain(|(stack, _)| stack.starts_with("thread unmounted virtual threads;"));
    let each =
        seconds_in(&stacks, "Virtual.pooled;Virtual.waitFor;java.util.concurrent.CountDownLatch.await;")
            / 1000.0;
    assert!((0.2..1.5).contains(&(each / pinned)), "{each} s each, beside {pinned} s: {stacks:#?}");
}

#[test]
fn those_of_executors_and_nested_scopes_count_once_each() {
    let Some(jdk) = Jdk::of_version(21) else { return };
    let workspace = Workspace::new();
    jdk.compile(&workspace, "java21/Contained.java");
    let stacks = profile(&jdk, &workspace, "out.pb.gz,event=wall", &["--enable-preview", "Contained"]);
    let [pooled, outer, inner] =
        ["pooled", "outer", "inner"].map(|name| seconds_in(&stacks, &format!("Contained.{name};")));
    for scoped in [outer, inner] {
        assert!((0.6..1.6).contains(&(scoped / pooled)), "{scoped} s beside {pooled} s: {stacks:#?}");
    }
}
