//! The flame graph's page.

mod data;
mod html;

pub use data::{Data, Place, UNNAMED};
pub use html::page;

pub const ROOT_NAME: &str = "all";

/// The frames that are not functions, and what each means.
pub const MARKERS: [(&str, &str); 3] = [
    ("profiler_cut_stack", "These stacks did not reach their root."),
    ("profiler_guessed_callers", "The callers of this frame were found without unwind tables."),
    ("profiler_lost_samples", "These samples could not be recorded."),
];

pub fn title(is_diff: bool) -> &'static str {
    if is_diff { "Flame graph of the change" } else { "Flame graph" }
}
