//! Reads `.eh_frame` call frame information with every register, every read bounded and no guessing.
//!
//! framehop follows three registers and hides its failures, so this reader covers what it cannot.

mod bytes;
mod entry;
mod expression;
mod index;
mod program;
mod row;

pub use bytes::Bytes;
pub use entry::Entry;
pub use index::{Tables, eh_frame_address};
pub use row::{Cfa, Row, Saved, Stuck};
