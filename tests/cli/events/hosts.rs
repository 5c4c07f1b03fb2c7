//! Awkward hosts run undisturbed under each way of sampling that CPU time does not use, and under all at once.

use super::has_event;
use crate::support::{Workspace, source};

fn check(name: &str) {
    let workspace = Workspace::new();
    let file = format!("tests/programs/hosts/{name}.c");
    let program = workspace.compile(&file, name, &[]);
    let has_plugin = std::fs::read_to_string(source(&file)).unwrap().contains("#ifdef PLUGIN");
    let plugin = has_plugin.then(|| workspace.compile(&file, "plugin.so", &["-DPLUGIN", "-shared", "-fPIC"]));
    let alone =
        ["wall", "page-faults", "malloc"].into_iter().filter(|event| has_event(&workspace, name, event));
    let alone: Vec<_> = alone.collect();
    let together = format!("cpu+{}", alone.join("+"));
    for event in alone.into_iter().chain([&*together]) {
        let outcome =
            workspace.run(workspace.preloaded(&program, &format!("{event}.pb,event={event}")).args(&plugin));
        assert_eq!(
            (outcome.status.code(), &*outcome.stdout, &*outcome.stderr),
            (Some(0), "ok\n", ""),
            "{event}"
        );
        assert_eq!(workspace.sigprof(&["report", &format!("{event}.pb")]).success().stderr, "");
    }
}

macro_rules! hosts {
    ($($name:ident)*) => {$(
        #[test]
        fn $name() {
            check(stringify!($name));
        }
    )*};
}

hosts! {
    cancel_threads
    close_fds
    exec_unprofiled
    fork_threaded
    main_exits_first
    no_eintr
    own_segv
    raw_exit
    sigwait_all
    unshare_user
}
