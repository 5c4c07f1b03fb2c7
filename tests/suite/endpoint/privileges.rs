//! The endpoint in a host that gives up privileges.

use super::common::*;
use crate::support::{Workspace, skip};
use std::io::Write;
use std::os::unix::net::UnixStream;

fn lacks_root(test: &str) -> bool {
    // SAFETY: no memory is involved.
    let lacks = unsafe { libc::geteuid() } != 0;
    if lacks {
        skip(test, "it needs root");
    }
    lacks
}

fn as_root(workspace: &Workspace, options: &str) -> Host {
    served(workspace, "");
    Host::ready(workspace.command("./served").env("SIGPROF", options))
}

fn listening_as_root(workspace: &Workspace) -> (Host, u16) {
    let port = free_port();
    (as_root(workspace, &format!("listen={port},freq=1000")), port)
}

#[test]
fn its_threads_change_user_with_the_host() {
    if lacks_root("its_threads_change_user_with_the_host") {
        return;
    }
    let workspace = Workspace::new();
    let (mut host, port) = listening_as_root(&workspace);
    assert_eq!(host.ask("setuid 65534"), 0);
    for task in std::fs::read_dir(format!("/proc/{}/task", host.child.id())).unwrap() {
        let status = std::fs::read_to_string(task.unwrap().path().join("status")).unwrap();
        assert!(status.contains("Uid:\t65534\t65534\t65534"), "{status}");
    }
    let [reply] = during(port, [""], || _ = host.ask("spin 0.1"));
    assert_near(seconds_in(&workspace, reply, "spin", &[]), 0.1);
}

#[test]
fn a_thread_with_other_capabilities_can_change_ids() {
    if lacks_root("a_thread_with_other_capabilities_can_change_ids") {
        return;
    }
    let workspace = Workspace::new();
    for call in ["setgid", "setegid", "setregid", "setresgid", "setgroups", "initgroups"] {
        let (mut host, port) = listening_as_root(&workspace);
        assert_eq!((host.ask("keep_capabilities 65534"), host.ask(&format!("{call} 65534"))), (0, 0));
        assert_serves(port);
    }
    let (mut host, port) = listening_as_root(&workspace);
    assert_eq!((host.ask("drop_capabilities"), host.ask("setuid 65534")), (0, -1));
    assert_serves(port);
}

#[test]
fn requests_go_on_through_ordinary_changes_of_ids() {
    if lacks_root("requests_go_on_through_ordinary_changes_of_ids") {
        return;
    }
    let workspace = Workspace::new();
    let (mut host, port) = listening_as_root(&workspace);
    let stream = begin(port, "seconds=0.5");
    for call in ["setegid 1", "seteuid 1", "seteuid 0", "setgroups", "vfork_setgid"] {
        assert_eq!(host.ask(call), 0);
    }
    Reply::read(stream).expect(200, "");
}

#[test]
fn it_keeps_a_socket_that_it_could_not_bind_again() {
    if lacks_root("it_keeps_a_socket_that_it_could_not_bind_again") {
        return;
    }
    let workspace = Workspace::new();
    let mut host = as_root(&workspace, "listen=unix:a.sock");
    let descriptors =
        |host: &mut Host| std::fs::read_dir(format!("/proc/{}/fd", host.ask("pid"))).unwrap().count();
    let before = descriptors(&mut host);
    for call in ["chroot .", "keep_capabilities 65534", "setgid 65534", "daemon"] {
        assert_eq!(host.ask(call), 0);
        let mut stream = UnixStream::connect(workspace.path("a.sock")).unwrap();
        write!(stream, "GET /debug/pprof/profile?seconds=0.01 HTTP/1.0\r\n\r\n").unwrap();
        Reply::read(stream).expect(200, "application/octet-stream");
        assert_eq!(descriptors(&mut host), before);
    }
    assert_eq!(host.stderr(), "");
}

#[test]
fn it_says_so_if_it_cannot_open_again() {
    let workspace = Workspace::new();
    let (mut host, port) = Host::listening(&workspace, "");
    assert_eq!((host.ask("hoard"), host.ask("unshare")), (0, 0));
    assert_eq!(host.stderr(), "sigprof: the endpoint has closed: the program is out of memory\n");
    assert!(!is_listening(port));
}
