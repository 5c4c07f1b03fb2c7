//! Parca and Pyroscope take every profile.proto that is served or written, and our own names survive that.

pub mod rules;

use rules::assert_accepted;

use crate::formats::pprof::{nested, numbers};
use crate::remote::{ADDRESS, Host, compile};
use crate::support::{Workspace, skip, source};
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

#[track_caller]
fn types_in(workspace: &Workspace, file: &str) -> String {
    assert_accepted(&fs::read(workspace.path(file)).unwrap()).join(" ")
}

#[track_caller]
fn run(workspace: &Workspace, arguments: &str) -> String {
    workspace.sigprof(&Vec::from_iter(arguments.split(' '))).success().stdout
}

/// Its ids have gaps, and its one sample has the value N in the Nth type, and each key with the value `x`.
fn foreign_file(types: &[&str], keys: &[&str]) -> Vec<u8> {
    let fixed: [&[u8]; 4] = [b"", b"some-unit:s", b"x", b"/opt/caf\xe9"];
    let strings = fixed.into_iter().chain(types.iter().chain(keys).map(|text| text.as_bytes()));
    let (first_type, first_key) = (fixed.len() as u64, (fixed.len() + types.len()) as u64);
    let values = (1..=types.len() as u8).flat_map(|value| [16, value]).collect();
    let labels = (first_key..).take(keys.len()).flat_map(|key| numbers(3, &[(1, key), (2, 2)])).collect();
    [
        (first_type..first_key).flat_map(|name| numbers(1, &[(1, name), (2, 1)])).collect(),
        strings.flat_map(|text| nested(6, &[text.into()])).collect(),
        numbers(3, &[(1, 5), (2, 0x1000), (3, 0x2000), (5, 3)]),
        numbers(5, &[(1, 7), (2, 3)]),
        nested(4, &[vec![8, 9, 16, 5], numbers(4, &[(1, 7)])]),
        nested(2, &[vec![8, 9], values, labels]),
        vec![14 << 3, first_type as u8],
    ]
    .concat()
}

#[test]
#[should_panic(expected = "the ids of the mappings")]
fn the_rules_refuse_a_gap() {
    assert_accepted(&[nested(6, &[]), numbers(3, &[(1, 2)])].concat());
}

#[test]
#[should_panic(expected = "page-faults")]
fn the_rules_refuse_a_hyphen() {
    assert_accepted(&crate::formats::sample_types::two_events());
}

#[test]
fn any_names_become_plain_and_stay_apart() {
    let workspace = Workspace::new();
    let types = ["a-b", "a_b", "a:b", "sched:sched_switch", "mem:table+8/4:w", "ns::größe(int)"];
    let keys = ["request-id", "request_id", "1st", "http.route", "ключ"];
    fs::write(workspace.path("in.pb"), foreign_file(&types, &keys)).unwrap();
    run(&workspace, "convert in.pb -o once.pb.gz");
    run(&workspace, "convert once.pb.gz -o twice.pb");
    for file in ["once.pb.gz", "twice.pb"] {
        assert_eq!(
            types_in(&workspace, file),
            "a_b_2 a_b a_b_3 sched_sched_switch mem_table_8_4_w ns__gr__e_int_"
        );
        assert_eq!(run(&workspace, &format!("report {file}")), run(&workspace, "report in.pb"));
        for (value, name) in (1..).zip(types) {
            let report = run(&workspace, &format!("report --event {name} {file}"));
            assert!(report.starts_with(&format!("Total: {value} ")) && report.contains(name), "{report}");
        }
        for key in keys {
            assert!(
                run(&workspace, &format!("report --by {key} {file}")).contains(&format!("{key} x")),
                "{key}"
            );
        }
    }
    assert!(workspace.go_pprof(&["-raw", "-symbolize=none", "twice.pb"]).contains("a_b_2/some_unit_s[dflt]"));
}

#[test]
fn a_path_that_is_not_utf8_still_leads_to_its_file() {
    let workspace = Workspace::new();
    let program = workspace.path("").join(OsStr::from_bytes(b"caf\xe9"));
    fs::rename(workspace.compile("tests/programs/record/family.c", "family", &[]), &program).unwrap();
    workspace.run(workspace.sigprof_command(&["record", "-o", "out.pb"]).arg(program)).success();
    assert_eq!(types_in(&workspace, "out.pb"), "samples cpu");
    // The legacy format has no names, so these come from the file.
    run(&workspace, "convert out.pb -o out.prof");
    assert!(workspace.folded("out.prof").iter().any(|(stack, _)| stack.contains("main;in_main")));
}

#[test]
fn every_format_converts_to_an_accepted_file() {
    let workspace = Workspace::new();
    fs::write(workspace.path("in.folded"), b"main;caf\xe9 1\n").unwrap();
    run(&workspace, "convert in.folded -o out.pb");
    assert_eq!(types_in(&workspace, "out.pb"), "samples");
    for (name, types) in [
        ("cpu.prof", "samples cpu"),
        ("cpu.pb.gz", "samples cpu"),
        ("wall.pb", "samples wall"),
        ("faults.prof", "samples page_faults"),
    ] {
        fs::copy(source("tests/cli/formats/released").join(name), workspace.path(name)).unwrap();
        run(&workspace, &format!("convert {name} -o out.pb"));
        assert_eq!(types_in(&workspace, "out.pb"), types);
    }

    let perf = ["record", "-N", "-e", "page-faults:u,cpu-clock", "-c", "1000", "-o", "perf.data", "ls"];
    if !workspace.command("perf").args(perf).output().is_ok_and(|output| output.status.success()) {
        return skip("a perf.data for Parca and Pyroscope", "perf is missing, or may not record");
    }
    run(&workspace, "convert perf.data -o out.pb");
    types_in(&workspace, "out.pb");
}

#[test]
fn old_and_new_files_have_the_same_event() {
    let workspace = Workspace::new();
    fs::copy(source("tests/cli/formats/released/faults.prof"), workspace.path("old.prof")).unwrap();
    run(&workspace, "convert old.prof -o new.pb");
    for event in ["page-faults", "page_faults"] {
        let sum = run(&workspace, &format!("report --event {event} new.pb old.prof"));
        assert!(sum.starts_with("Total: 608 of page-faults in 608 samples\n"), "{sum}");
    }
    assert!(run(&workspace, "diff --event page-faults old.prof new.pb").contains("page-faults"));

    // pprof drops the fields that it does not know.
    workspace.go_pprof(&["-proto", "-symbolize=none", "-output=rewritten.pb.gz", "new.pb"]);
    assert!(run(&workspace, "report --event page-faults rewritten.pb.gz").starts_with("Total: 304 "));
}

#[test]
fn what_record_writes_is_accepted() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/record/family.c", "family", &[]);
    for mode in [&[][..], &["--outside"]] {
        let outcome =
            workspace.sigprof(&[&["record", "-e", "page-faults+cpu"], mode, &["./family"]].concat());
        if !outcome.status.success() && outcome.stderr.contains("perf") {
            return skip("counted events for Parca and Pyroscope", outcome.stderr.trim());
        }
        assert!(outcome.success().stderr.contains(" of page-faults in "));
        assert_eq!(types_in(&workspace, "profile.pb.gz"), "samples page_faults cpu_samples cpu");
    }
}

#[test]
fn what_the_endpoint_serves_is_accepted() {
    let workspace = Workspace::new();
    compile(&workspace, &[]);
    let _host = Host::start(&workspace, "");
    let serve = |event: &str| {
        let url = format!("http://localhost/debug/pprof/profile?seconds=0.3&event={event}");
        let words = ["-sSf", "--noproxy", "*", "--unix-socket", "socket", "-o", "reply.pb.gz", &url];
        workspace.run(workspace.command("curl").args(words))
    };
    serve("cpu+wall").success();
    assert_eq!(types_in(&workspace, "reply.pb.gz"), "samples cpu wall_samples wall");

    let outcome = serve("cpu+page-faults");
    if outcome.stderr.contains("500") {
        return skip("a counted event for Parca and Pyroscope", "allow perf events");
    }
    assert_eq!(types_in(&workspace, "reply.pb.gz"), "samples cpu page_faults_samples page_faults");
    let summary =
        workspace.sigprof(&["record", "--from", ADDRESS, "-d", "0.1", "-e", "page-faults"]).success().stderr;
    assert!(summary.contains(" of page-faults in "), "{summary}");
    assert_eq!(types_in(&workspace, "profile.pb.gz"), "samples page_faults");
}
