//! Recording a command: each of its processes writes a file, and those become one profile.

pub mod child;
pub mod folder;
pub mod lease;
pub mod older;
pub mod summary;
pub mod witness;
