//! The labels of a sample: its process and thread, and whatever the host has attached.

use crate::base::pprof::{FIXED_STRINGS, Fixed};
use std::borrow::Cow;

/// The labels that say where a sample was taken. The ids are numbers, and the names text.
pub const PROCESS_ID: &str = FIXED_STRINGS[Fixed::ProcessId as usize];
pub const PROCESS_NAME: &str = FIXED_STRINGS[Fixed::ProcessName as usize];
pub const THREAD_ID: &str = FIXED_STRINGS[Fixed::ThreadId as usize];
pub const THREAD_NAME: &str = FIXED_STRINGS[Fixed::ThreadName as usize];

/// The endpoint borrows from the sampler's string table, because many label sets share each string.
pub type LabelText = Cow<'static, str>;

/// Keys and their values, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(pub Vec<(LabelText, LabelValue)>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LabelValue {
    Text(LabelText),
    /// With its unit, which may be empty.
    Number(i64, LabelText),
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
