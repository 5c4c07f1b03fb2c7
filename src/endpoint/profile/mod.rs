//! A recording as a reply, with every frame named: whoever asked does not have the binaries.
//!
//! It runs on a service thread, and keeps nothing from one request to the next.

// Each imports only from those above it.
mod contain;
mod demangler;
mod files;
mod generated;
mod kernel;
mod native;

mod named;

mod flame;
mod proto;

#[cfg(test)]
mod tests;

use crate::session::taps::Recording;
use named::Named;

pub use files::remember_debug_folders;

/// profile.proto, in gzip.
pub fn proto(recording: &Recording) -> Vec<u8> {
    proto::gzip(&proto::encode(recording, &Named::of(recording)))
}

/// A page that needs nothing else.
pub fn flame_graph(recording: &Recording) -> String {
    flame::page(recording, Named::of(recording))
}
