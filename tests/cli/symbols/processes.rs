//! Code that is in no file, or in one that is no longer loaded.

use super::*;
use crate::support::skip;

#[test]
fn libraries_that_shared_an_address_keep_their_names() {
    const FILE: &str = "tests/programs/loader/same_address.c";
    let workspace = Workspace::new();
    workspace.compile(FILE, "one.so", &["-DPLUGIN=in_one", "-shared", "-fPIC"]);
    workspace.compile(FILE, "two.so", &["-DPLUGIN=in_two", "-shared", "-fPIC"]);
    let host = workspace.compile(FILE, "host", &[]);
    for file in [RAW, "raw.prof"] {
        if workspace.run(&mut workspace.preloaded(&host, file)).success().stdout != "same\n" {
            return skip("libraries_that_shared_an_address", "the loader chose another address");
        }
        let named = named(&workspace, &[file], &[]);
        assert!(named.has("main;run;in_one") && named.has("main;run;in_two"), "{named:#?}");
    }
}

#[test]
fn the_vdso_and_the_markers_are_named() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/symbols/clock.c", "clock", &[]);
    workspace.run(&mut workspace.preloaded(program, "raw.prof,freq=1000,depth=32")).success();
    let here = named(&workspace, &["raw.prof"], &[]);
    assert!(here.has("profiler_cut_stack;descend") && here.warnings.is_empty(), "{here:#?}");
    assert!(here.has("clock_gettime;__vdso_clock_gettime"), "{here:#?}");

    // The line with its build id, as another kernel would have it, and then not at all.
    shell(&workspace, r"LC_ALL=C sed -E 's/(\[vdso\] \(@0\) )..../\10123/' raw.prof > other.prof");
    shell(&workspace, r"LC_ALL=C sed -E '/\[vdso\] \(@0\)/d' raw.prof > unknown.prof");
    let [other, unknown] = ["other.prof", "unknown.prof"].map(|file| named(&workspace, &[file], &[]));
    other.assert_one_warning("another kernel");
    assert_eq!(unknown.warnings, [""; 0]);
    for named in [other, unknown] {
        let has_offsets = named.stacks.iter().any(|(stack, _)| stack.contains(";[vdso]+0x"));
        assert!(has_offsets && !named.has("__vdso_clock_gettime"), "{named:#?}");
    }
}
