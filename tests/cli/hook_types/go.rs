//! The heap and the locks of a Go program, from its endpoint.

use super::*;
use crate::remote::ADDRESS;
use crate::support::source;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

#[test]
fn each_type_comes_from_its_page() {
    let workspace = Workspace::new();
    let mut go = workspace.command("go");
    go.env("CGO_ENABLED", "0").args(["build", "-o", "served"]).arg(source("tests/programs/hooked/served.go"));
    workspace.run(&mut go).success();
    // It ends when its stdin does.
    let mut host =
        workspace.command("./served").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    assert_eq!(BufReader::new(host.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");

    let record =
        |flags: &str| attempt(&workspace, &format!("record --from {ADDRESS} {flags}")).success().stderr;
    let value = |flags: &str, leaf| own_value(&workspace, &format!("{flags}profile.pb.gz"), leaf);
    assert_has(
        &record("-e inuse_space"),
        &["wrote profile.pb.gz\n", "held at the end by", "MB main.allocate"],
    );
    assert_eq!(["", "--event alloc_space "].map(|flags| value(flags, "main.allocate") >> 20), [2, 8]);
    assert_has(&record("-e alloc_objects"), &["allocated by"]);
    assert_eq!(value("", "main.allocate"), 8);
    record("-e alloc_space -d 1");
    assert_eq!(value("", "main.allocate"), 0);

    assert_has(&record("-e delay"), &["of waiting in", "waiters", "main.wait"]);
    assert_eq!(value("--focus main.wait --event contentions ", "sync.(*Mutex).Lock"), 1);
    assert_has(&record("-e caused_delay"), &["holders", "main.hold"]);
    assert_has(&run(&workspace, "report profile.pb.gz"), &["ms of caused_delay in "]);

    let table = run(&workspace, &format!("top {ADDRESS} -e inuse_space --count 1"));
    assert_has(&table, &["MB of inuse_space in ", "main.allocate"]);
    assert_refused(&workspace, &format!("top {ADDRESS} -e peak_space"), "an endpoint has no peak_space");
    assert_refused(&workspace, &format!("top {ADDRESS} -e cpu+delay"), "ask for it alone");
    assert!(host.wait().unwrap().success());
}
