//! A skipped test always says so, and in CI it fails unless its reason is unavoidable.

use crate::support::skip::{NO_INTEL_PT, skip};
use std::env;
use std::process::Command;

const REASON: &str = "SIGPROF_TEST_SKIP_REASON";

/// It runs itself again, as the test that skips.
#[test]
fn only_an_avoidable_skip_in_strict_mode_fails() {
    if let Ok(reason) = env::var(REASON) {
        return skip("example", &reason);
    }
    for (is_strict, reason, passes) in
        [(false, "gcc is missing", true), (true, NO_INTEL_PT, true), (true, "gcc is missing", false)]
    {
        let mut test = Command::new(env::current_exe().unwrap());
        test.arg("skips::only_an_avoidable_skip").env(REASON, reason).env_remove("SIGPROF_TEST_STRICT");
        let output = test.envs(is_strict.then_some(("SIGPROF_TEST_STRICT", "1"))).output().unwrap();
        let says_so = String::from_utf8_lossy(&output.stderr).contains(&format!("SKIPPED example: {reason}"));
        assert_eq!((output.status.success(), says_so), (passes, passes), "{output:?}");
    }
}
