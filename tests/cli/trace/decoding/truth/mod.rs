//! Ground truth for a machine without Intel PT: a real program is single-stepped, and its control flow is
//! encoded as the processor would and stored as perf would. Nothing here shares code with the decoder.

// Each imports only from those above it.
mod opcodes;
mod options;
mod packets;
mod symbols;

mod run;
mod tracer;

mod events;
mod records;
mod stacks;
mod stepper;

mod recording;

mod buffer;

mod machine;
mod perf_file;

pub use events::{Event, Line, assert_events, assert_lines, parse_dump};
pub use options::{Buffers, Options, Timing};
pub use recording::{Recording, Stream};
pub use run::Run;
pub use stacks::Stacks;
pub use stepper::{Begin, build};
