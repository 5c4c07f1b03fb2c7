//! The parts of profile.proto that we use. Text is an index into the string table, and id 0 means none.

use prost::Message;

/// The fields of the profile itself, which is read and written one field at a time.
pub mod field {
    pub use crate::formats::pprof::fields::profile::*;

    pub const DEFAULT_SAMPLE_TYPE: u32 = 14;
}

#[derive(Clone, Copy, PartialEq, Message)]
pub struct ValueType {
    #[prost(uint64, tag = 1)]
    pub name: u64,
    #[prost(uint64, tag = 2)]
    pub unit: u64,
}

#[derive(Message)]
pub struct Sample {
    #[prost(uint64, repeated, tag = 1)]
    pub locations: Vec<u64>,
    #[prost(int64, repeated, tag = 2)]
    pub values: Vec<i64>,
    #[prost(message, repeated, tag = 3)]
    pub labels: Vec<Label>,
    /// Our own addition.
    #[prost(bytes = "vec", tag = 2045)]
    pub moments: Vec<u8>,
}

impl Sample {
    pub const LOCATIONS: u32 = 1;
    pub const VALUES: u32 = 2;
    pub const LABEL: u32 = 3;
    pub const MOMENTS: u32 = 2045;
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Message)]
pub struct Label {
    #[prost(uint64, tag = 1)]
    pub key: u64,
    #[prost(uint64, tag = 2)]
    pub text: u64,
    #[prost(int64, tag = 3)]
    pub number: i64,
    #[prost(uint64, tag = 4)]
    pub unit: u64,
}

#[derive(Message)]
pub struct Mapping {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(uint64, tag = 2)]
    pub start: u64,
    #[prost(uint64, tag = 3)]
    pub end: u64,
    #[prost(uint64, tag = 4)]
    pub file_offset: u64,
    #[prost(uint64, tag = 5)]
    pub path: u64,
    #[prost(uint64, tag = 6)]
    pub build_id: u64,
    #[prost(bool, tag = 7)]
    pub has_functions: bool,
    #[prost(bool, tag = 8)]
    pub has_files: bool,
    #[prost(bool, tag = 9)]
    pub has_line_numbers: bool,
    #[prost(bool, tag = 10)]
    pub has_inlined_frames: bool,
}

#[derive(Message)]
pub struct Location {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(uint64, tag = 2)]
    pub mapping: u64,
    #[prost(uint64, tag = 3)]
    pub address: u64,
    #[prost(message, repeated, tag = 4)]
    pub lines: Vec<Line>,
}

#[derive(Message)]
pub struct Line {
    #[prost(uint64, tag = 1)]
    pub function: u64,
    #[prost(int64, tag = 2)]
    pub number: i64,
}

#[derive(Message)]
pub struct Function {
    #[prost(uint64, tag = 1)]
    pub id: u64,
    #[prost(uint64, tag = 2)]
    pub name: u64,
    #[prost(uint64, tag = 3)]
    pub symbol: u64,
    #[prost(uint64, tag = 4)]
    pub file: u64,
}
