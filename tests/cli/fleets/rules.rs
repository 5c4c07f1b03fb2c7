//! What Parca and Pyroscope demand of a profile.proto, checked with a decoder that shares no code with ours.
//!
//! The rules are those of Parca's `pkg/normalizer` and Pyroscope's `pkg/validation`. Their limits on size are settings.

use crate::proto::Profile;
use flate2::read::MultiGzDecoder;
use prost::Message;
use std::collections::HashSet;
use std::io::Read;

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
