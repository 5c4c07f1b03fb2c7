//! Tokens, Unix sockets, and addresses that are refused.

use super::common::*;
use crate::support::Workspace;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;

#[test]
fn a_token_is_asked_for_once_it_is_given() {
    let workspace = Workspace::new();
    fs::write(workspace.path("token"), "\u{feff}s3cret\r\n").unwrap();
    for (options, variable) in [("", "s3cret"), ("token_file=token", "other")] {
        let port = free_port();
        let _host = Host::ready(
            served(&workspace, &format!("listen={port},{options}")).env("SIGPROF_TOKEN", variable),
        );
        get(port, "").expect(401, "WWW-Authenticate: Bearer");
        for wrong in
            ["Bearer other", "Bearer s3cre", "Bearer s3crets3cret", "Bearer ", "s3cret", "Basic czNjcmV0"]
        {
            get_with(port, "profile", &format!("Authorization: {wrong}\r\n")).expect(401, "");
        }
        get_with(port, "", "Host: app.example\r\nauthorization: bearer s3cret\r\n").expect(200, "");
        let url = format!("http://me:s3cret@127.0.0.1:{port}/debug/pprof/profile?seconds=0.1&event=wall");
        assert!(pprof(&workspace, &["-top", &url]).contains("wall"));
    }
}

#[test]
fn a_web_page_cannot_reach_an_endpoint_without_a_token() {
    let workspace = Workspace::new();
    let (_host, port) = Host::listening(&workspace, "");
    for (name, status) in
        [("127.0.0.1:1", 200), ("[::1]:1", 200), ("LOCALHOST", 200), ("127.0.0.1.example", 403)]
    {
        get_with(port, "", &format!("Host: {name}\r\n")).expect(status, "");
    }
    get_with(port, "profile", "Sec-Fetch-Site: cross-site\r\n").expect(403, "another site");
}

#[test]
fn anyone_may_ask_only_for_what_costs_little() {
    let workspace = Workspace::new();
    let (_host, port) = Host::listening(&workspace, "freq=5000");
    let costly = [
        "event=malloc",
        "event=read&interval=100000",
        "freq=1001",
        "event=wall&interval=50us",
        "event=page-faults&interval=999",
    ];
    for query in costly {
        get(port, &format!("profile?seconds=0.01&{query}")).expect(403, "token_file or a Unix socket");
    }
    for query in ["", "freq=1000", "event=wall"] {
        get(port, &format!("profile?seconds=0.01&{query}")).expect(200, "X-Sigprof-Interval: 1000us");
    }
    get_with(port, "profile?seconds=0.01&event=page-faults", "")
        .expect_if_allowed("X-Sigprof-Interval: 1000\r");

    let port = free_port();
    let _host =
        Host::ready(served(&workspace, &format!("listen={port},freq=5000")).env("SIGPROF_TOKEN", "s3cret"));
    let ask =
        |query| get_with(port, &format!("profile?seconds=0.01&{query}"), "Authorization: Bearer s3cret\r\n");
    ask("").expect(200, "X-Sigprof-Interval: 200us");
    costly.into_iter().for_each(|query| ask(query).expect_if_allowed(""));
}

#[test]
fn bad_options_leave_no_endpoint() {
    let workspace = Workspace::new();
    let (mut host, port) = (Host::ready(&mut served(&workspace, "")), free_port());
    // With its port taken, it could not listen beyond loopback even if the check failed.
    let held = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    fs::write(workspace.path("empty"), "\n").unwrap();
    for (options, errno) in [
        (format!("listen=0.0.0.0:{}", held.local_addr().unwrap().port()), libc::EACCES),
        (format!("listen={port},token_file=empty"), libc::EINVAL),
        (format!("listen={port},token_file=absent"), libc::ENOENT),
        (format!("listen={port},freq=0"), libc::EINVAL),
        (format!("listen={port},file=absent/cpu.prof"), libc::ENOENT),
        (format!("listen=unix:{}", "a".repeat(108)), libc::ENAMETOOLONG),
    ] {
        assert_eq!(host.ask(&format!("start {options}")), -errno, "{options}");
        assert!(!is_listening(port) && host.proc("status").contains("Threads:\t1\n"), "{options}");
    }
}

#[test]
fn a_unix_socket_is_private_and_replaces_only_a_stale_one() {
    let workspace = Workspace::new();
    let (path, start) =
        (workspace.path("a.sock"), || Host::ready(&mut served(&workspace, "listen=unix:a.sock")));
    drop(start());
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
    let (mut host, mut second) = (start(), start());
    assert!(second.finish().0.success() && second.stderr().contains("in use"));
    let mut stream = UnixStream::connect(&path).unwrap();
    stream.write_all(b"GET /debug/pprof/profile?seconds=0.01 HTTP/1.1\r\nHost: any\r\n\r\n").unwrap();
    Reply::read(stream).expect(200, "");
    assert!(host.finish().0.success() && !path.exists());
    fs::write(&path, "data").unwrap();
    assert!(start().stderr().contains("in use"));
    assert_eq!(fs::read(&path).unwrap(), b"data");
}
