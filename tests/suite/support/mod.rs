//! Building programs, running them and reading their profiles.

mod profile;
mod workspace;

pub use profile::Profile;
pub use workspace::{Outcome, Workspace, release_dir, source};

/// Says that a test did not run. It bypasses the harness's capture, so it always shows.
#[expect(clippy::explicit_write, reason = "eprintln would be captured")]
pub fn skip(test: &str, reason: &str) {
    use std::io::Write;
    writeln!(std::io::stderr(), "SKIPPED {test}: {reason}").unwrap();
}
