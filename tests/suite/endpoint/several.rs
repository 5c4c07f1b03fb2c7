//! Requests for several events, and for other events than those that run.

use super::common::*;
use crate::support::{Profile, Workspace, skip};

/// With a token, nothing limits a request's rate, or makes it wait for its turn.
fn trusting_host(workspace: &Workspace, options: &str) -> Option<(Host, u16)> {
    std::fs::write(workspace.path("token"), "secret").unwrap();
    let (host, port) = Host::listening(workspace, &format!("token_file=token,{options}"));
    let reply = get_with(port, "profile?seconds=0.01&event=page-faults+malloc", TOKEN);
    if reply.status == 500 {
        skip("several events through the endpoint", String::from_utf8_lossy(&reply.body).trim());
        return None;
    }
    Some((host, port))
}

const TOKEN: &str = "Authorization: Bearer secret\r\n";

fn faults(workspace: &Workspace) -> f64 {
    last_reply_in(workspace, "touch", &["-sample_index=page_faults"])
}

#[test]
fn one_request_has_both_events() {
    let workspace = Workspace::new();
    let Some((mut host, port)) = trusting_host(&workspace, "") else { return };
    // Its code is then in memory.
    host.ask("touch 1");
    let [reply] = during_with(port, TOKEN, ["event=cpu+page-faults&freq=1000"], || {
        host.ask("spin 0.2");
        host.ask("touch 500");
    });
    assert_near(
        seconds_in(&workspace, reply.expect(200, "X-Sigprof-Interval: 1000us, 1\r"), "spin", &[]),
        0.2,
    );
    assert_eq!(faults(&workspace), 500.0);
    assert!(!host.proc("maps").contains("perf_event") && host.proc("timers").is_empty());
}

#[test]
fn other_events_come_and_go_beside_the_programs_profile() {
    let workspace = Workspace::new();
    let Some((mut host, port)) = trusting_host(&workspace, "file=cpu.prof,freq=1000") else { return };
    let mut spins = 0;
    host.ask("touch 1");
    let [both, bytes] = during_with(port, TOKEN, ["event=cpu+page-faults", "event=malloc"], || {
        spins += 1 + host.ask("spin 0.2");
        host.ask("touch 500");
        host.ask("allocate 70");
    });
    eventually("only the profile's timer is left", || {
        spins += 1 + host.ask("spin 0.2");
        host.proc("timers").matches("ClockID:").count() == 1
    });
    assert!(host.finish().0.success() && host.stderr().is_empty());
    assert_near(seconds_in(&workspace, both, "spin", &[]), 0.2);
    assert_eq!(faults(&workspace), 500.0);
    seconds_in(&workspace, bytes, "allocate", &[]);
    assert_eq!(last_reply_in(&workspace, "allocate", &["-unit=B"]), 70_000.0);
    assert_near(Profile::read(workspace.path("cpu.prof")).seconds_in(&["spin"]), 0.2 * f64::from(spins));
}

#[test]
fn the_programs_start_pause_and_stop_leave_a_request_whole() {
    let workspace = Workspace::new();
    let Some((mut host, port)) = trusting_host(&workspace, "freq=1000") else { return };
    host.ask("touch 1");
    let [reply] = during_with(port, TOKEN, ["event=cpu+page-faults"], || {
        for step in ["start own.prof,freq=1000", "pause", "stop"] {
            assert_eq!(host.ask(step), 0);
            get_with(port, "", TOKEN);
            host.ask("spin 0.1");
            host.ask("touch 100");
        }
    });
    assert_near(seconds_in(&workspace, reply, "spin", &[]), 0.3);
    assert_eq!(faults(&workspace), 300.0);
    assert_near(Profile::read(workspace.path("own.prof")).seconds(), 0.1);
}
