//! Reads DWARF call frame information, with every register, every read bounded and no guessing.

mod bytes;
mod entry;
mod excerpt;
mod expression;
mod index;
mod opcodes;
mod program;
mod row;

pub use bytes::Bytes;
pub use entry::Entry;
pub use excerpt::Excerpt;
pub use index::{Tables, eh_frame_address};
pub use row::{Cfa, Row, Saved, Stuck};
