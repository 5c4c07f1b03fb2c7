//! Clients that are slow, silent, numerous or wrong.

use super::common::*;
use crate::support::Workspace;
use std::io::Write;
use std::time::Duration;

#[test]
fn a_query_chooses_no_file_and_no_address() {
    let workspace = Workspace::new();
    let (_host, port) = Host::listening(&workspace, "");
    for (query, words) in [
        ("file=made.prof", "cannot set 'file'"),
        ("event=wall&ENGINE=thread", "cannot set 'ENGINE'"),
        ("event=cpu,file=made.prof", "cannot sample"),
        ("freq=100%2Cfile%3Dmade.prof", "freq cannot be"),
        ("event=mem:0x1000", "cannot sample"),
        ("event=main", "cannot sample"),
        ("event=%0D%0AX-Made:1", "'X-Made:1'"),
        ("freq=1000000", "out of range"),
        ("freq=5&interval=1ms", "only one"),
        ("seconds=3601", "up to 3600"),
        ("seconds=-1", "more than 0"),
        ("seconds=NaN", "'NaN'"),
    ] {
        let reply = get(port, &format!("profile?{query}")).expect(400, words).expect(400, "text/plain");
        assert!(!reply.head.contains("X-Made"));
    }
    assert!(workspace.files("made").is_empty());
}

#[test]
fn what_is_not_a_request_is_refused() {
    let workspace = Workspace::new();
    let (_host, port) = Host::listening(&workspace, "");
    get(port, &"a".repeat(100_000)).expect(431, "16384 bytes");
    get_with(port, "", &"A: b\r\n".repeat(200)).expect(431, "100 headers");
    Reply::read(send(port, b"\x16\x03\x01\x02\x00")).expect(400, "plain HTTP");
    Reply::read(send(port, "PUT /debug/pprof/profile HTTP/1.1\r\n\r\n")).expect(405, "Allow: GET, HEAD");
    let mut slow = send(port, "");
    slow.set_nodelay(true).unwrap();
    b"GET /debug/pprof/ HTTP/1.1\r\n\r\n".iter().for_each(|&byte| slow.write_all(&[byte]).unwrap());
    Reply::read(slow).expect(200, "flame graph");
}

#[test]
fn silent_clients_starve_nobody_and_time_out() {
    let workspace = Workspace::new();
    let (mut host, port) = Host::listening(&workspace, "");
    let earlier = begin(port, "seconds=1");
    let silent: Vec<_> = (0..300).map(|index| send(port, &"GET /de"[..index % 8])).collect();
    get(port, "profile?seconds=0.01").expect(200, "");
    let trickling = send(port, "GET / HTTP/1.1\r\n");
    let mut writer = trickling.try_clone().unwrap();
    let trickle = std::thread::spawn(move || {
        while writer.write_all(b"a").is_ok() {
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    Reply::read(earlier).expect(200, "");
    Reply::read(silent.last().unwrap()).expect(408, "");
    Reply::read(trickling).expect(408, "");
    assert!(host.finish().0.success());
    trickle.join().unwrap();
}

#[test]
fn profiles_at_once_are_limited() {
    let workspace = Workspace::new();
    let (mut host, port) = Host::listening(&workspace, "");
    let mut streams: Vec<_> = (0..16).map(|_| begin(port, "seconds=3600")).collect();
    get(port, "profile?seconds=0.01").expect(503, "Retry-After");
    streams.pop();
    eventually("there is room", || get(port, "profile?seconds=0.01").status == 200);
    assert!(host.finish().0.success());
}
