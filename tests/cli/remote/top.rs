use super::{ADDRESS, Host, compile};
use crate::formats::sample_types::two_events;
use crate::support::Workspace;
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::tcgetattr;
use nix::unistd::Pid;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};

const LEAVING: &str = "\x1b[?25h\x1b[?1049l";

/// Runs `top` on a small terminal, and acts once it shows `words`. Returns its status and all that it wrote.
fn on_terminal(
    workspace: &Workspace,
    words: &str,
    act: impl FnOnce(&mut File, &Child),
) -> (ExitStatus, String) {
    let terminal = openpty(&Winsize { ws_row: 7, ws_col: 48, ws_xpixel: 0, ws_ypixel: 0 }, None).unwrap();
    let (mut master, before) = (File::from(terminal.master), tcgetattr(&terminal.slave).unwrap());
    let mut command = workspace.sigprof_command(&["top", ADDRESS, "-d", "1"]);
    let stream = || terminal.slave.try_clone().unwrap();
    let mut child =
        command.env("TERM", "xterm").stdin(stream()).stdout(stream()).stderr(stream()).spawn().unwrap();
    let mut shown = String::new();
    let mut read_to = |master: &mut File, words: &str| {
        while !shown.contains(words) && !shown.contains("the end") {
            let mut piece = [0; 4096];
            let length = master.read(&mut piece).unwrap();
            shown += &String::from_utf8_lossy(&piece[..length]);
            assert!(words == "the end" || !shown.contains(LEAVING), "{shown}");
        }
    };
    read_to(&mut master, words);
    assert_ne!(tcgetattr(&terminal.slave).unwrap(), before);
    act(&mut master, &child);
    let status = child.wait().unwrap();
    assert_eq!(tcgetattr(&terminal.slave).unwrap(), before);
    write!(File::from(stream()), "the end").unwrap();
    read_to(&mut master, "the end");
    assert!(shown.contains(LEAVING), "{shown}");
    (status, shown)
}

#[test]
fn top_fits_the_terminal_and_restores_it_however_it_ends() {
    let workspace = Workspace::new();
    compile(&workspace, &[]);
    let host = Host::start(&workspace, "");
    let (status, shown) = on_terminal(&workspace, "jitted", |terminal, _| terminal.write_all(b"q").unwrap());
    assert!(status.success() && shown.contains(r"jitted \u{") && shown.contains("\x1b[7;1H"), "{shown}");
    assert!(!shown.contains("[2J") && !shown.contains("\x1b[8;1H"), "{shown}");

    let send =
        |signal| move |_: &mut File, child: &Child| kill(Pid::from_raw(child.id() as i32), signal).unwrap();
    assert!(on_terminal(&workspace, "q quits", send(Signal::SIGINT)).0.success());
    assert_eq!(on_terminal(&workspace, "q quits", send(Signal::SIGTERM)).0.signal(), Some(libc::SIGTERM));

    let (status, shown) = on_terminal(&workspace, "jitted", |_, _| drop(host));
    assert!(
        status.code() == Some(1) && shown.contains(&format!("{LEAVING}sigprof: lost {ADDRESS}: ")),
        "{shown}"
    );
}

#[test]
fn top_prints_plain_tables_to_a_file() {
    let workspace = Workspace::new();
    compile(&workspace, &[]);
    let _host = Host::start(&workspace, "");
    let tables = workspace.sigprof(&["top", ADDRESS, "-d", "1", "--count", "2"]).success().stdout;
    assert_eq!(tables.matches("Total: ").count(), 2, "{tables}");
    assert!(tables.contains("  ns::Class::method\n") && !tables.contains('\x1b'), "{tables}");
}

#[test]
fn several_events_are_asked_for_together_and_shown_apart() {
    let workspace = Workspace::new();
    let listener = UnixListener::bind(workspace.path("socket")).unwrap();
    let server = std::thread::spawn(move || {
        [(); 2].map(|()| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            stream.write_all(&[&b"HTTP/1.1 200 OK\r\n\r\n"[..], &two_events()].concat()).unwrap();
            head[0].clone()
        })
    });
    let tables = workspace
        .sigprof(&["top", ADDRESS, "-e", "cpu", "-e", "page-faults", "--count", "1"])
        .success()
        .stdout;
    let heads: Vec<&str> = tables.lines().filter(|line| line.contains(':')).collect();
    assert_eq!(heads, ["Total: 9.00 ms of cpu in 9 samples", "Total: 700 of page-faults in 7 samples"]);

    let summary = workspace.sigprof(&["record", "--from", ADDRESS, "-e", "cpu+page-faults"]).success().stderr;
    let parts = [
        "wrote profile.pb.gz: 9.00 ms of cpu in 9 samples",
        "and 700 of page-faults in 7 samples",
        "500  touch",
    ];
    assert!(parts.iter().all(|part| summary.contains(part)) && !summary.contains("warning"), "{summary}");
    assert!(server.join().unwrap().iter().all(|request| request.contains("event=cpu%2Bpage-faults ")));
}
