//! What is particular to glibc: its loader's interfaces, and how it lays out stacks.

pub mod clock;
pub mod code;
pub mod loader;
pub mod locks;
pub mod stacks;
