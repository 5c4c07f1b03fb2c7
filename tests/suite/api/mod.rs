//! The ways in, as their users meet them. The programs are in `tests/programs/api`.

mod bad_input;
mod common;
mod control;
mod engines;
mod examples;
mod gperftools_functions;
mod gperftools_linking;
mod gperftools_variables;
mod guests;
mod linking;
mod readers;
mod stacks;
mod variable;
