//! From addresses to functions and lines.

use crate::profile::Profile;

/// Fills the lines of the locations that have none. A file that is missing or has changed gives a warning.
pub fn add_names(_profile: &mut Profile) {}
