use super::{ADDRESS, Host, compile};
use crate::support::Workspace;
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::tcgetattr;
use nix::unistd::Pid;
use std::fs::File;
use std::io::{Read, Write};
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
