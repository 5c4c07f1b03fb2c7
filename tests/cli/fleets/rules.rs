//! What Parca and Pyroscope demand of a profile.proto, checked with a decoder that shares no code with ours.
//!
//! The rules are those of Parca's `pkg/normalizer` and Pyroscope's `pkg/validation`. Their limits on size are settings.

use flate2::read::MultiGzDecoder;
use prost::Message;
use std::collections::HashSet;
use std::io::Read;

#[derive(Message)]
struct Profile {
    #[prost(message, repeated, tag = 1)]
    sample_types: Vec<ValueType>,
    #[prost(message, repeated, tag = 2)]
    samples: Vec<Sample>,
    #[prost(message, repeated, tag = 3)]
    mappings: Vec<Mapping>,
    #[prost(message, repeated, tag = 4)]
    locations: Vec<Location>,
    #[prost(message, repeated, tag = 5)]
    functions: Vec<Function>,
    /// Decoding fails unless each is UTF-8.
    #[prost(string, repeated, tag = 6)]
    strings: Vec<String>,
    #[prost(message, required, tag = 11)]
    period_type: ValueType,
}

macro_rules! messages_of_numbers {
    ($($name:ident { $($field:ident = $tag:tt),* })*) => {$(
        #[derive(Message)]
        struct $name { $(#[prost(uint64, tag = $tag)] $field: u64,)* }
    )*};
}

messages_of_numbers! {
    ValueType { name = 1, unit = 2 }
    Label { key = 1, text = 2, unit = 4 }
    Mapping { id = 1, path = 5, build_id = 6 }
    Function { id = 1, name = 2, symbol = 3, file = 4 }
    Line { function = 1 }
}

#[derive(Message)]
struct Sample {
    #[prost(uint64, repeated, tag = 1)]
    locations: Vec<u64>,
    #[prost(int64, repeated, tag = 2)]
    values: Vec<i64>,
    #[prost(message, repeated, tag = 3)]
    labels: Vec<Label>,
}

#[derive(Message)]
struct Location {
    #[prost(uint64, tag = 1)]
    id: u64,
    #[prost(uint64, tag = 2)]
    mapping: u64,
    #[prost(message, repeated, tag = 4)]
    lines: Vec<Line>,
}

/// Returns the names of the sample types.
#[track_caller]
pub fn assert_accepted(file: &[u8]) -> Vec<String> {
    let mut bytes = Vec::new();
    if MultiGzDecoder::new(file).read_to_end(&mut bytes).is_err() {
        bytes = file.into();
    }
    let Profile { sample_types, samples, mappings, locations, functions, strings, period_type } =
        Profile::decode(&bytes[..]).unwrap();
    let text = |index: u64| strings.get(index as usize).expect("a string in the table");
    assert_eq!(text(0), "");

    let counts_up = |ids: Vec<u64>| ids.iter().copied().eq(1..=ids.len() as u64);
    assert!(counts_up(mappings.iter().map(|it| it.id).collect()), "the ids of the mappings");
    assert!(counts_up(locations.iter().map(|it| it.id).collect()), "the ids of the locations");
    assert!(counts_up(functions.iter().map(|it| it.id).collect()), "the ids of the functions");
    mappings.iter().flat_map(|it| [it.path, it.build_id]).for_each(|index| _ = text(index));
    functions.iter().flat_map(|it| [it.name, it.symbol, it.file]).for_each(|index| _ = text(index));
    for location in &locations {
        assert!(location.mapping <= mappings.len() as u64, "{location:?}");
        assert!(location.lines.iter().all(|line| line.function <= functions.len() as u64), "{location:?}");
    }

    // Types and units are joined by colons into one word of a query.
    let is_word = |character: char| character.is_ascii_alphanumeric() || character == '_';
    for name in sample_types.iter().chain([&period_type]).flat_map(|it| [text(it.name), text(it.unit)]) {
        assert!(name.chars().all(is_word), "the sample type or unit {name:?}");
    }
    let names = Vec::from_iter(sample_types.iter().map(|it| text(it.name).clone()));
    assert!(!names.is_empty() && HashSet::<_>::from_iter(&names).len() == names.len(), "{names:?}");

    for sample in &samples {
        assert_eq!(sample.values.len(), names.len());
        assert!(sample.locations.iter().all(|id| (1..=locations.len() as u64).contains(id)), "{sample:?}");
        for label in &sample.labels {
            let (key, _, _) = (text(label.key), text(label.text), text(label.unit));
            let is_name = key.starts_with(|first: char| !first.is_ascii_digit())
                && key.chars().all(|it| is_word(it) || it == '.');
            assert!(is_name, "the label key {key:?}");
        }
    }
    names
}
