//! Labels, from the C++ guard to both readers.

use crate::common::assert_seconds;
use crate::support::Workspace;

fn recorded(options: &str) -> Workspace {
    let workspace = Workspace::new();
    let program = workspace.compile_linked("tests/programs/live/labels.cpp", "labels", &[]);
    assert_eq!(workspace.run(workspace.unprivileged(program).arg(options)).success().stdout, "ok\n");
    workspace
}

/// The time of the selected stacks whose text holds `frames`.
fn seconds(workspace: &Workspace, selection: &[&str], frames: &str) -> f64 {
    let folded =
        workspace.sigprof(&[&["report", "--format", "folded", "out.pb.gz"], selection].concat()).success();
    let lines = folded.stdout.lines().filter(|line| line.contains(frames));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() / 1e9).sum()
}

#[test]
fn samples_carry_their_threads_labels() {
    let workspace = recorded("out.pb.gz,freq=4000");
    let with = |labels: &[&str]| {
        seconds(&workspace, &labels.iter().flat_map(|label| ["--label", label]).collect::<Vec<_>>(), "")
    };
    assert_seconds(with(&["route=/search", "tenant=b"]), 0.3);
    assert_seconds(with(&["route=/login", "route=/early"]), 0.2);
    assert_seconds(with(&["overflow=labels"]), 0.1);
    assert_eq!(with(&["route=/login", "tenant=b"]), 0.0);
    assert_seconds(seconds(&workspace, &["--by", "route"], "route /login;"), 0.1);
    assert_seconds(seconds(&workspace, &["--by", "route", "--focus", "unlabelled"], "unknown route;"), 0.1);

    let top =
        workspace.go_pprof(&["-top", "-symbolize=none", "-unit=ms", "-tagfocus=route=/search", "out.pb.gz"]);
    let shown = top.split_once("accounting for ").unwrap().1.split_once("ms").unwrap().0;
    assert_seconds(shown.parse::<f64>().unwrap() / 1e3, 0.3);

    let refusal = workspace.sigprof(&["report", "--by", "rout", "out.pb.gz"]);
    assert!(!refusal.status.success() && refusal.stderr.contains("route, tenant"), "{}", refusal.stderr);
}

#[test]
fn a_sleeping_thread_keeps_its_labels() {
    let workspace = recorded("out.pb.gz,freq=1000,event=wall");
    assert!(seconds(&workspace, &["--label", "route=/early", "--label", "state=waiting"], "") > 0.15);
}
