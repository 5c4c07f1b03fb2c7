//! The messages of profile.proto, for a decoder that shares no code with ours.

use prost::Message;

#[derive(Message)]
pub struct Profile {
    #[prost(message, repeated, tag = 1)]
    pub sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    pub samples: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    pub mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    pub locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    pub functions: Vec<Function>,
    /// Decoding fails unless each is UTF-8.
    #[prost(string, repeated, tag = 6)]
    pub strings: Vec<String>,
    #[prost(message, required, tag = 11)]
    pub period_type: ValueType,
}

macro_rules! messages_of_numbers {
    ($($name:ident { $($field:ident = $tag:tt),* })*) => {$(
        #[derive(Message)]
        pub struct $name { $(#[prost(uint64, tag = $tag)] pub $field: u64,)* }
    )*};
}

messages_of_numbers! {
    ValueType { name = 1, unit = 2 }
    Label { key = 1, text = 2, number = 3, unit = 4 }
    Mapping { id = 1, start = 2, file_offset = 4, path = 5, build_id = 6 }
    Function { id = 1, name = 2, symbol = 3, file = 4 }
    Line { function = 1 }
}

#[derive(Message)]
pub struct Sample {
    #[prost(uint64, repeated, tag = 1)]
    pub locations: Vec<u64>,
    #[prost(uint64, repeated, tag = 2)]
    pub values: Vec<u64>,
    #[prost(message, repeated, tag = 3)]
    pub labels: Vec<Label>,
    #[prost(bytes = "vec", tag = 2045)]
    pub moments: Vec<u8>,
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
