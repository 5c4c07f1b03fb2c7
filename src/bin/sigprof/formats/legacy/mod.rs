//! pprof's legacy CPU format: a header, records of addresses, a trailer, and the text of the maps.
//!
//! In the symbolized form, which only `google-pprof` has, a list of names comes first.

pub mod maps;
mod names;
mod perf_map;
mod words;

mod address_space;
mod signal_frame;

mod read;
mod write;

pub use address_space::AddressSpace;
pub use read::{is_start, read};
pub use write::write;

/// Its unit and its name follow.
const METRIC_COMMENT: &str = "# metric ";
