//! The host's memory, descriptors, locks and disk.

use super::{OPTIONS, assert_undisturbed, build};
use crate::support::{Profile, Workspace, skip};
use std::fs;
use std::io::Read;
use std::process::{Child, Stdio};

#[test]
fn in_a_sandbox_no_read_faults() {
    let workspace = Workspace::new();
    let host = build(&workspace, "unmapped_meanwhile", &[]);
    assert_undisturbed(workspace.run(&mut workspace.preloaded(&host, "file=spin.prof,freq=1000")));
    let profile = Profile::read(workspace.path("spin.prof"));
    assert!(
        profile.stacks.iter().any(|stack| stack.addresses.len() > 10),
        "the stale frames were never followed"
    );

    assert_undisturbed(
        workspace.run(workspace.preloaded(&host, "file=%p.prof,event=wall,freq=1000").arg("sleepers")),
    );
    let profiles = workspace.files("").into_iter().filter(|name| name.contains(".prof"));
    let seconds: f64 =
        profiles.map(|name| Profile::read(workspace.path(&name)).seconds_in(&["sleep_below"])).sum();
    assert!(seconds > 0.1, "{seconds} s");
}

/// strace only widens the window between checking a descriptor and writing to it.
#[test]
fn a_descriptor_that_the_host_has_reused_is_never_written() {
    let workspace = Workspace::new();
    let (host, preload) = (build(&workspace, "reuses_descriptors", &[]), workspace.library());
    for how in ["raw", "closefrom", "close"] {
        println!("with {how}");
        let mut command = workspace.unprivileged("strace");
        command.args([
            "-f",
            "-o",
            "/dev/null",
            "-e",
            "trace=pwrite64",
            "-e",
            "inject=pwrite64:delay_enter=3000",
        ]);
        command.args([
            "-E",
            &format!("LD_PRELOAD={}", preload.display()),
            "-E",
            "SIGPROF=out.pb.gz,engine=timer,freq=1000",
        ]);
        assert_undisturbed(workspace.run(command.arg(&host).arg(how)));
    }
}

#[test]
fn starting_allocates_under_no_lock_of_the_loaders() {
    let workspace = Workspace::new();
    let host = build(&workspace, "locking_allocator", &[]);
    for (options, errno) in
        [(OPTIONS, 0), ("event=no_such_function", libc::ENOENT), ("listen=unix:a.sock", 0)]
    {
        assert_undisturbed(workspace.run(workspace.unprivileged(&host).args([options, &errno.to_string()])));
    }
}

#[test]
fn a_real_time_thread_keeps_nothing_from_being_saved() {
    let workspace = Workspace::new();
    let mut command = workspace.command(build(&workspace, "behind_real_time", &[]));
    let outcome = workspace.run(command.env("LD_PRELOAD", workspace.library()).env("SIGPROF", OPTIONS));
    if outcome.status.code() == Some(77) {
        return skip("a_real_time_thread", "it needs the right to real-time priority");
    }
    let seconds = Profile::read(workspace.path("out.prof")).seconds_in(&["in_real_time"]);
    assert!(seconds > 0.3, "{seconds} s: {}", outcome.stderr);
}

/// It is unmounted when dropped.
struct Disk<'a>(&'a Workspace, Child);

impl Drop for Disk<'_> {
    fn drop(&mut self) {
        let _ = self.1.kill();
        let _ = self.1.wait();
        let _ = self.0.command("umount").args(["-l", "disk"]).output();
    }
}

#[test]
fn a_disk_that_hangs_stalls_no_thread_and_loses_nothing() {
    let workspace = Workspace::new();
    ["disk", "backing"].iter().for_each(|name| fs::create_dir(workspace.path(name)).unwrap());
    let mut server =
        workspace.command(workspace.compile("tests/programs/harm/hanging_disk.c", "server", &[]));
    let mut disk =
        Disk(&workspace, server.arg("disk").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    if disk.1.stdout.take().unwrap().read_exact(&mut [0]).is_err() {
        return skip("a_disk_that_hangs", "FUSE cannot be mounted here");
    }
    let mut command = workspace.command(workspace.compile_linked(
        "tests/programs/harm/works_while_disk_hangs.c",
        "host",
        &[],
    ));
    assert_undisturbed(workspace.run(command.env("SIGPROF", "file=disk/out.prof,freq=1000")));
    assert!(workspace.path("hung").exists() && !workspace.path("gave_up").exists());
    for file in ["backing/out.prof", "backing/guest.prof"] {
        let profile = Profile::read(workspace.path(file));
        assert!(profile.seconds_in(&["in_guest"]) > 0.35, "{file} has {} s", profile.seconds());
    }
}
