//! Tests that run real programs against the release build of the library.

mod stacks;
mod support;
