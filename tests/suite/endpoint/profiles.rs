//! What the replies hold, and how requests get on with each other and with the program's own profile.

use super::common::*;
use crate::support::{Profile, Workspace};

fn is_sampling(host: &Host) -> bool {
    host.proc("maps").contains("perf_event") || !host.proc("timers").is_empty()
}

#[test]
fn concurrent_requests_each_get_all_samples_with_labels() {
    let workspace = Workspace::new();
    let (mut host, port) = Host::listening(&workspace, "");
    assert!(!is_sampling(&host));
    let [first, second, third, other] =
        during(port, ["freq=1000", "freq=50", "event=cpu", "event=wall"], || {
            // A second kind of event waits for its turn.
            eventually("wall time is sampled", || host.thread_names().contains(&"sigprof".into()));
            host.ask("spin 0.2");
        });
    assert!(seconds_in(&workspace, other, "spin", &[]) > 0.12);
    assert_near(seconds_in(&workspace, first, "spin", &[]), 0.2);
    let second = second.expect(200, "X-Sigprof-Interval: 1000us");
    assert_near(seconds_in(&workspace, second, "spin", &["-tagfocus=route=/search"]), 0.2);
    assert_eq!(seconds_in(&workspace, third, "spin", &["-tagignore=route=/search"]), 0.0);
    assert!(!is_sampling(&host));
    assert!(host.finish().0.success());
    assert_eq!((host.stderr(), workspace.files("served-")), (String::new(), vec![]));
}

#[test]
fn a_running_profile_still_adds_up() {
    let workspace = Workspace::new();
    let (mut host, port) = Host::listening(&workspace, "file=cpu.prof,freq=1000");
    let mut spins = 2;
    host.ask("spin 0.2");
    let [reply] = during(port, ["freq=10"], || spins += 1 + host.ask("spin 0.2"));
    host.ask("spin 0.2");
    assert!(host.finish().0.success());
    assert_near(seconds_in(&workspace, reply, "spin", &[]), 0.2);
    assert_near(Profile::read(workspace.path("cpu.prof")).seconds(), 0.2 * f64::from(spins));
}

#[test]
fn a_request_follows_the_programs_start_and_stop() {
    let workspace = Workspace::new();
    let (mut host, port) = Host::listening(&workspace, "freq=1000");
    let mut samples = 0;
    let [reply] = during(port, [""], || {
        host.ask("spin 0.1");
        assert_eq!(host.ask("start own.prof,freq=1000"), 0);
        get(port, "");
        host.ask("spin 0.1");
        assert_eq!(host.ask("stop"), 0);
        get(port, "");
        host.ask("spin 0.1");
        samples = host.ask("samples");
        assert_eq!(host.ask("stop"), -libc::ESRCH);
    });
    assert_near(seconds_in(&workspace, reply, "spin", &[]), 0.3);
    assert_near(Profile::read(workspace.path("own.prof")).seconds(), 0.1);
    assert_near(f64::from(samples) / 1e3, 0.1);
}

#[test]
fn wall_time_covers_the_request_and_only_the_hosts_threads() {
    for options in ["engine=timer", "event=wall,file=wall.prof"] {
        let workspace = Workspace::new();
        let (mut host, port) = Host::listening(&workspace, options);
        std::thread::sleep(std::time::Duration::from_millis(300));
        let began = std::time::Instant::now();
        let reply = get(port, "profile?seconds=0.5&event=wall");
        let most = began.elapsed().as_secs_f64() + 0.05;
        let waited = seconds_in(&workspace, reply, "main", &[]);
        assert!((0.25..most).contains(&waited), "{options}: {waited} s of at most {most}");
        assert!(!pprof(&workspace, &["-tags", "reply.pb.gz"]).contains("sigprof-"));
        assert!(host.finish().0.success() && host.stderr().is_empty());
    }
}

#[test]
fn a_client_that_leaves_ends_its_sampling() {
    let workspace = Workspace::new();
    let (host, port) = Host::listening(&workspace, "");
    let stream = begin(port, "seconds=3600");
    assert!(is_sampling(&host));
    drop(stream);
    eventually("sampling has stopped", || !is_sampling(&host));
}

#[test]
fn the_index_leads_to_a_flame_graph() {
    let workspace = Workspace::new();
    let (_host, port) = Host::listening(&workspace, "");
    Reply::read(send(port, "GET / HTTP/1.0\r\n\r\n")).expect(302, "Location: /debug/pprof/");
    get(port, "").expect(200, "href=\"flamegraph?seconds=5\"");
    get(port, "flamegraph?seconds=0.3&event=wall").expect(200, "text/html").expect(200, "<script");
    get(port, "heap").expect(404, "X-Go-Pprof: 1");
    let head = Reply::read(send(port, "HEAD /debug/pprof/profile?seconds=3600 HTTP/1.1\r\n\r\n"));
    assert!(head.expect(200, "application/octet-stream").body.is_empty());
    let symbols = send(port, "POST /debug/pprof/symbol HTTP/1.1\r\nContent-Length: 3\r\n\r\n0x1");
    Reply::read(symbols).expect(200, "num_symbols: 0");
}

#[test]
fn many_requests_leave_nothing_behind() {
    let workspace = Workspace::new();
    let (mut host, port) = Host::listening(&workspace, "freq=2000");
    let mut usage_after = |rounds| {
        for round in 0..rounds {
            let stream = begin(port, ["seconds=0.01", "seconds=0.01&event=wall"][round % 2]);
            host.ask("spin 0.002");
            (0..10).for_each(|_| drop(get(port, "heap").expect(404, "")));
            Reply::read(stream).expect(200, "");
        }
        let status = host.proc("status");
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.strip_suffix("kB"));
        (kilobytes.unwrap().trim().parse::<usize>().unwrap(), host.proc("maps").lines().count())
    };
    let (early, late) = (usage_after(20), usage_after(100));
    assert!(late.0 < early.0 + 1024 && late.1 < early.1 + 10, "kB and mappings: {early:?}, then {late:?}");
}
