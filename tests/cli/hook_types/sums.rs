//! Several files of one process, and of several.

use super::file::{MB, MS, save};
use super::*;

/// Three windows of process 7. The second has the highest peak, and the third has the most objects.
pub fn with_windows() -> Workspace {
    let workspace = Workspace::new();
    for (index, (function, objects, peak)) in
        [("one", 1, 5), ("two", 2, 9), ("three", 3, 7)].iter().enumerate()
    {
        let samples = [
            ("cpu", *function, 1, MS),
            ("alloc_space", function, 1, 10 * MB),
            ("inuse_space", function, *objects, objects * MB),
            ("peak_space", function, *objects, peak * MB),
            ("delay", function, 1, MS),
        ];
        save(&workspace, &format!("{function}.pb"), 7, 10 * index as u64, &samples);
    }
    workspace
}

#[track_caller]
fn stacks(workspace: &Workspace, event: &str, files: &str) -> String {
    let direct = run(workspace, &format!("report --format folded --event {event} {files}"));
    run(workspace, &format!("convert {files} -o sum.pb"));
    assert_eq!(run(workspace, &format!("report --format folded --event {event} sum.pb")), direct);
    direct.trim_end().replace('\n', ", ")
}

#[test]
fn windows_give_the_last_live_memory_and_the_highest_peak() {
    let workspace = with_windows();
    for files in ["one.pb two.pb three.pb", "three.pb one.pb two.pb"] {
        assert_eq!(stacks(&workspace, "alloc_objects", files), "one 1, three 1, two 1");
        assert_eq!(stacks(&workspace, "delay", files), "one 1000000, three 1000000, two 1000000");
        assert_eq!(stacks(&workspace, "inuse_space", files), "three 3000000");
        assert_eq!(stacks(&workspace, "inuse_objects", files), "three 3");
        assert_eq!(stacks(&workspace, "peak_space", files), "two 9000000");
        assert_eq!(stacks(&workspace, "peak_objects", files), "two 2");
    }
    assert_eq!(stacks(&workspace, "inuse_space", "one.pb three.pb"), "three 3000000");

    save(&workspace, "empty.pb", 7, 30, &[]);
    assert_eq!(stacks(&workspace, "inuse_space", "empty.pb two.pb"), "");
    assert_eq!(stacks(&workspace, "peak_space", "empty.pb two.pb"), "two 9000000");
}

#[test]
fn processes_add_up_even_if_they_share_an_id() {
    let workspace = with_windows();
    for (pid, second) in [(8, 40), (7, 15)] {
        let samples = [("inuse_space", "other", 4, MB), ("peak_space", "other", 5, MB)];
        save(&workspace, "other.pb", pid, second, &samples);
        let files = "one.pb other.pb two.pb three.pb";
        assert_eq!(stacks(&workspace, "inuse_objects", files), "other 4, three 3");
        assert_eq!(stacks(&workspace, "peak_objects", files), "other 5, two 2");
    }
}
