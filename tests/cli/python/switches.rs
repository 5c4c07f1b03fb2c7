//! Which profiles have Python's frames.

use super::{DEBIANS, PROFILE};
use crate::common::seconds_in;
use crate::support::Workspace;

const WORK: &str = "def work():\n for _ in range(3_000_000): pass\n";

#[track_caller]
fn assert_python(workspace: &Workspace, file: &str, is_wanted: bool) {
    let stacks = workspace.folded(file);
    let [python, native] = ["<module>;work", "_PyEval_EvalFrameDefault"].map(|it| seconds_in(&stacks, it));
    assert!(
        if is_wanted { python > 0.0 && native < python / 10.0 } else { native > 0.0 && python == 0.0 },
        "{stacks:#?}"
    );
}

#[test]
fn record_leaves_them_out_on_request_and_for_the_legacy_format() {
    let (workspace, code) = (Workspace::new(), format!("{WORK}work()"));
    for (flags, file, is_wanted) in
        [(&[][..], PROFILE, true), (&["--no-python"], PROFILE, false), (&[], "out.prof", false)]
    {
        workspace
            .sigprof(&[&["record", "-o", file], flags, &["--", DEBIANS, "-c", &code]].concat())
            .success();
        assert_python(&workspace, file, is_wanted);
    }
}

#[test]
fn preloading_does_too_and_for_gperftools_variables() {
    let workspace = Workspace::new();
    for (variable, value, file, is_wanted) in [
        ("SIGPROF", "a.pb.gz,freq=1000", "a.pb.gz", true),
        ("SIGPROF", "b.pb.gz,freq=1000,python=OFF", "b.pb.gz", false),
        ("SIGPROF", "c.prof,freq=1000", "c.prof", false),
        ("CPUPROFILE", "d.pb.gz", "d.pb.gz", false),
    ] {
        let mut command = workspace.command(DEBIANS);
        command
            .env("LD_PRELOAD", workspace.library())
            .env(variable, value)
            .env("CPUPROFILE_FREQUENCY", "1000");
        workspace.run(command.args(["-c", &format!("{WORK}work()")])).success();
        assert_python(&workspace, file, is_wanted);
    }
}

/// The two share one event, in a thread that runs and in one that sleeps.
#[test]
fn the_endpoint_has_them_beside_a_legacy_file_that_does_not() {
    let workspace = Workspace::new();
    let code = format!(
        "{WORK}import socket, threading, time\n\
         def asks():\n \
          with socket.socket(socket.AF_UNIX) as server:\n  \
           server.connect('endpoint')\n  \
           server.sendall(b'GET /debug/pprof/profile?seconds=0.4&event=wall HTTP/1.0\\r\\n\\r\\n')\n  \
           open('asked.pb.gz', 'wb').write(server.makefile('rb').read().split(b'\\r\\n\\r\\n', 1)[1])\n\
         asker = threading.Thread(target=asks)\n\
         asker.start()\n\
         while asker.is_alive(): work()"
    );
    let options = format!("out.prof,event=wall,listen=unix:{}", workspace.path("endpoint").display());
    let mut command = workspace.command(DEBIANS);
    workspace
        .run(command.env("LD_PRELOAD", workspace.library()).env("SIGPROF", options).args(["-c", &code]))
        .success();
    assert_python(&workspace, "asked.pb.gz", true);
    assert_python(&workspace, "out.prof", false);
    assert!(seconds_in(&workspace.folded("asked.pb.gz"), "Thread.run;asks") > 0.2);
    assert_eq!(seconds_in(&workspace.folded("out.prof"), "asks"), 0.0);
}

/// Here the library comes after the interpreter has started.
#[test]
fn a_script_can_start_a_profile_itself() {
    let workspace = Workspace::new();
    let code = format!(
        "{WORK}import ctypes\nlibrary = ctypes.CDLL('./libsigprof.so')\n\
         assert library.profiler_start(b'{PROFILE},freq=1000') == 0\nwork()\nlibrary.profiler_stop()"
    );
    workspace.run(workspace.command(DEBIANS).args(["-c", &code])).success();
    assert_python(&workspace, PROFILE, true);
}
