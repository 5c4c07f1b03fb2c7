//! What the dynamic loader has loaded, and how we get in front of libc's functions.
//!
//! Nothing here allocates while it holds a lock of the loader's. The host's allocator may take that lock under its own.

// Each imports only from those above it.
mod objects;

mod dynamic;

mod patch;

mod needs;
mod startup;
mod symbols;

pub mod interpose;

pub mod imports;

pub use needs::{is_go_program, is_program_without_libc, needs};
pub use objects::{Loaded, for_each_foreign, is_our_own_file, list, with_lock};
pub use startup::are_imports_ready;
pub use symbols::{
    definition, first_definition, global_symbol, is_defined, libc_behind_wrapper, libc_code, libc_function,
    library_definition, may_be_defined_elsewhere, object_of, pin_ours, symbol_in,
};
