//! A profile in memory. Every format is read into this and written from it.
//!
//! Ids are indices into the profile's own lists, and are always in range. The counts of all samples
//! add up within a `u64`, and so do their values.

mod distinct;
mod merge;
mod names;
mod samples;
mod tree;

pub use distinct::DistinctSamples;
pub use merge::Merger;
pub use names::{NameId, Names};
pub use samples::{Moment, Sample, Samples};
pub use tree::{CallTree, NodeId};

/// Frames that stand for something other than a function.
pub const CUT_STACK: &str = "profiler_cut_stack";
pub const GUESSED_CALLERS: &str = "profiler_guessed_callers";
pub const LOST_SAMPLES: &str = "profiler_lost_samples";

/// The labels that say where a sample was taken. The ids are numbers, and the names text.
pub const PROCESS_ID: &str = "pid";
pub const PROCESS_NAME: &str = "process";
pub const THREAD_ID: &str = "tid";
pub const THREAD_NAME: &str = "thread";

/// What the library says of `/tmp/perf-PID.map`: a comment with this start, and a label with a stamp.
pub const PERF_MAP_COMMENT: &str = "[perf map] ";
pub const PERF_MAP_STAMP: &str = "perf_map";
/// The same comment for one of several processes that were recorded from outside. They have no stamps.
pub const PROCESS_MAP_COMMENT: &str = "[perf map of process] ";

pub type MappingId = u32;
pub type FunctionId = u32;
pub type LocationId = u32;
pub type LabelsId = u32;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Profile {
    pub metric: Metric,
    /// The value of one sample, or 0 if that is not known.
    pub period: u64,
    /// Since 1970, or 0.
    pub started_ns: u64,
    pub duration_ns: u64,
    pub comments: Vec<String>,
    /// The main program comes first.
    pub mappings: Vec<Mapping>,
    pub functions: Vec<Function>,
    pub locations: Vec<Location>,
    pub label_sets: Vec<Labels>,
    pub samples: Samples,
}

/// What the values measure, in pprof's words: `cpu` in `nanoseconds`, or `samples` in `count`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metric {
    pub name: String,
    pub unit: String,
}

/// Where a file's code was in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mapping {
    pub start: u64,
    pub end: u64,
    pub file_offset: u64,
    pub path: std::path::PathBuf,
    /// In lower-case hex, or empty.
    pub build_id: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Function {
    /// Demangled.
    pub name: String,
    /// The linker's name, or empty.
    pub symbol: String,
    /// The source file of the lines that refer to this entry, or empty.
    pub file: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Location {
    pub mapping: Option<MappingId>,
    /// Within the instruction: a caller's is one less than its return address. 0 if the input had only names.
    pub address: u64,
    /// Innermost first, so all but the last were inlined. Empty until the location has been named.
    pub lines: Vec<Line>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub function: FunctionId,
    /// 0 if it is not known.
    pub number: u32,
}

/// Keys and their values, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(pub Vec<(String, LabelValue)>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LabelValue {
    Text(String),
    /// With its unit, which may be empty.
    Number(i64, String),
}

impl Profile {
    /// Whether no sample has any weight.
    pub fn is_empty(&self) -> bool {
        self.samples.total_count() == 0 && self.samples.total_value() == 0
    }
}

impl Metric {
    pub fn cpu() -> Self {
        Self { name: "cpu".into(), unit: "nanoseconds".into() }
    }

    pub fn samples() -> Self {
        Self { name: "samples".into(), unit: "count".into() }
    }

    /// What to add to an error that says that the two differ.
    pub fn advice_on(&self, other: &Self) -> &'static str {
        match [self, other].contains(&&Self::samples()) {
            true => "; a folded file has no unit, so convert the other to .folded too",
            false => "",
        }
    }
}

impl Labels {
    pub fn get(&self, key: &str) -> Option<&LabelValue> {
        self.0.iter().find(|(other, _)| other == key).map(|(_, value)| value)
    }

    /// Such as `cc1 (1234)`.
    pub fn process(&self) -> Option<String> {
        self.name_and_id(PROCESS_NAME, PROCESS_ID)
    }

    pub fn thread(&self) -> Option<String> {
        self.name_and_id(THREAD_NAME, THREAD_ID)
    }

    fn name_and_id(&self, name: &str, id: &str) -> Option<String> {
        match (self.get(name), self.get(id)) {
            (Some(name), Some(id)) => Some(format!("{name} ({id})")),
            (name, id) => name.or(id).map(LabelValue::to_string),
        }
    }
}

impl std::fmt::Display for LabelValue {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Text(text) => text.fmt(out),
            Self::Number(number, _) => number.fmt(out),
        }
    }
}
