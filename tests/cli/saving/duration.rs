//! `record -d` writes once.

use super::*;

#[test]
fn a_file_that_is_said_to_be_written_is_never_written_again() {
    let workspace = with_program("family");
    for mode in modes(&workspace) {
        let script = format!(
            r#"rm -f end said; "$0" record {mode} -d 2 sh -c './family; until [ -e end ]; do sleep 0.02; done; exit 5' 2>said &
            until grep -qs 'the time is up' said; do sleep 0.02; done
            cp said said-by-then; mv {PROFILE} first.pb.gz; printf 'an older profile' >{PROFILE}; touch end; wait $!"#
        );
        assert_ended(&shell(&workspace, &script), 5, "");
        assert!(has_older(&workspace), "{mode}");
        assert!(seconds_in(&workspace.folded("first.pb.gz"), "main") > 0.0, "{mode}");
        let summaries =
            |file| fs::read_to_string(workspace.path(file)).unwrap().matches("sigprof: wrote").count();
        assert_eq!(["said-by-then", "said"].map(summaries), [1, 1], "{mode}");
        assert_eq!(workspace.files("sigprof-record"), [""; 0]);
    }
}

#[test]
fn what_a_sleeping_process_has_not_saved_counts_as_lost() {
    let workspace = with_program("falls_asleep");
    let script = r#""$0" record -e cpu -F 1 -e page-faults -i 1 -d 1 ./falls_asleep 2>said &
        until grep -qs 'the time is up\|permission' said; do sleep 0.02; done; touch end; wait $!; cat said >&2"#;
    let said = shell(&workspace, script).stderr;
    if said.contains("permission") {
        return skip("the samples of a sleeping process", "allow perf events");
    }
    let faults =
        workspace.sigprof(&["report", "--event", "page-faults", "--format", "folded"]).success().stdout;
    let count = |frame: &str| -> u64 {
        let lines = faults.lines().filter(|line| line.contains(frame));
        lines.map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
    };
    let (saved, lost) = (count("touch_pages"), count("profiler_lost_samples"));
    assert!((2000..2100).contains(&(saved + lost)), "{faults}");
    assert!(said.contains(&format!("; {lost} sample")) && !said.contains("lacks"), "{said}");
}

#[test]
fn what_an_idle_process_saves_too_late_is_counted() {
    let workspace = Workspace::new();
    // This stands in for a process that wakes and saves three samples.
    let command = r#"until grep -q "is written" said; do sleep 0.02; done
        printf "\22\4\22\2\3\3" >>"${SIGPROF_RECORD#*:}/$$.pb"; kill -KILL $$"#;
    let script = format!(r#""$0" record -F 1 -d 1 sh -c '{command}' 2>said; cat said >&2"#);
    let outcome = shell(&workspace, &script);
    assert_ended(&outcome, 0, "samples of processes that were idle when the time was up");
}
