//! Where the output goes, and what it may contain.

use super::{output, write, write_cpu};
use crate::support::Workspace;
use std::fs::File;
use std::process::Stdio;

const COMMANDS: [&str; 5] =
    ["report a", "report a --format tree", "report a --format lines", "report a --format folded", "diff a b"];

#[test]
fn a_closed_pipe_is_no_error_but_a_full_disk_is() {
    let workspace = Workspace::new();
    write(&workspace, "a", "main;f 1\n");
    write(&workspace, "b", "main;f 2\n");
    for command in COMMANDS {
        let run = |stdout: Stdio| {
            let words: Vec<&str> = command.split(' ').collect();
            let output = workspace.sigprof_command(&words).stdout(stdout).output().unwrap();
            (output.status.code().unwrap(), String::from_utf8(output.stderr).unwrap())
        };
        let (_, closed_pipe) = std::io::pipe().unwrap();
        assert_eq!(run(closed_pipe.into()), (0, String::new()), "{command}");
        let (code, message) = run(File::options().write(true).open("/dev/full").unwrap().into());
        assert!(
            code == 1 && message.contains("cannot write the output: No space left"),
            "{command}: {message}"
        );
    }
}

#[test]
fn names_stay_text() {
    let workspace = Workspace::new();
    let odd = "x\x1b[2J\r\n\u{9b}\u{202e}y";
    write_cpu(&workspace, "a", &[(&format!("{odd}@{odd}:1"), 1, &[(odd, 1), (odd, 2)])]);
    write_cpu(&workspace, "b", &[]);
    for command in COMMANDS {
        let text = output(&workspace, &format!("{command} --by pid,thread"));
        assert!(text.contains("[2J"), "{command}: {text}");
        assert!(!text.contains(['\x1b', '\r', '\u{9b}', '\u{202e}']), "{command}: {text:?}");
    }
}
