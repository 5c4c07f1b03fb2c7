//! Unwinds Go as its runtime does, from version 1.18 on. The runtime's own tables are in every build, even a stripped one.

// Each imports only from those above it.
mod table;

mod module_data;

mod site;

mod threads;

mod step;

pub use module_data::{TablePlace, find_table};
pub use site::{Kind, Site};
pub use step::{Next, Switches};
pub use table::{Function, Table, number_at};
