//! What is written reads back as far as the format goes.

use super::arbitrary::{HOSTILE_NAME, PLAIN_NAME, profile, with_metric};
use super::{read_whole, seeded, stacks, written};
use crate::profile::{Location, Metric, Names, Profile, Sample};
use proptest::prelude::*;
use std::io::{self, Read};

/// Reading numbers the label sets anew.
fn records(profile: &Profile) -> Vec<impl PartialEq + std::fmt::Debug> {
    let labels = |sample: Sample| &profile.label_sets[sample.labels as usize];
    profile
        .samples
        .iter()
        .map(|sample| (sample.stack, labels(sample), sample.count(), sample.value()))
        .collect()
}

fn code(profile: &Profile) -> Vec<impl PartialEq + std::fmt::Debug> {
    let place = |&location: &u32| {
        let Location { mapping, address, .. } = profile.locations[location as usize];
        let mapping = &profile.mappings[mapping.unwrap() as usize];
        (&mapping.path, &mapping.build_id, address - mapping.start + mapping.file_offset)
    };
    let record =
        |sample: Sample| (sample.stack.iter().map(place).collect::<Vec<_>>(), sample.count(), sample.value());
    profile.samples.iter().map(record).collect()
}

/// The value at each depth, which escaping must not change.
fn by_depth(profile: &Profile) -> [u64; 20] {
    let (names, mut by_depth) = (Names::of(profile), [0; 20]);
    profile.samples.iter().for_each(|sample| by_depth[names.frames(sample.stack).count()] += sample.value());
    by_depth
}

/// A pipe that gives a byte at a time.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, space: &mut [u8]) -> io::Result<usize> {
        self.0.read(&mut space[..1])
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn pprof_keeps_everything(before in profile(HOSTILE_NAME)) {
        for ending in [".pb", ".pb.gz"] {
            let after = read_whole(&written(&before, ending).unwrap());
            assert_eq!(records(&after), records(&before));
            assert_eq!(Profile { label_sets: before.label_sets.clone(), samples: before.samples.clone(), ..after }, before);
        }
    }

    #[test]
    fn legacy_keeps_files_and_offsets(before in profile(PLAIN_NAME)) {
        let after = read_whole(&written(&before, ".prof").unwrap());
        assert_eq!(code(&after), code(&before));
    }

    #[test]
    fn legacy_keeps_other_events(before in profile(PLAIN_NAME), name in "[a-z][a-z :]{0,8}[a-z]", unit in "nanoseconds|bytes") {
        let before = with_metric(before, Metric { name, unit });
        let after = read_whole(&written(&before, ".prof").unwrap());
        assert_eq!((after.metric(), code(&after)), (before.metric(), code(&before)));
    }

    #[test]
    fn legacy_keeps_the_names_of_code_with_no_file(mut before in profile(PLAIN_NAME)) {
        for location in &mut before.locations {
            (location.mapping, location.address) = (None, 16 + location.address % 32);
            location.lines.truncate(1);
        }
        prop_assert_eq!(stacks(&read_whole(&written(&before, ".prof").unwrap())), stacks(&before));
    }

    #[test]
    fn formats_of_names_keep_plain_ones(before in profile(PLAIN_NAME)) {
        let before = with_metric(before, Metric::samples());
        for ending in [".folded", ".prof"] {
            prop_assert_eq!(stacks(&read_whole(&written(&before, ending).unwrap())), stacks(&before));
        }
    }

    #[test]
    fn no_name_changes_the_structure(before in profile(HOSTILE_NAME)) {
        let before = with_metric(before, Metric::samples());
        for ending in [".folded", ".prof"] {
            let after = super::input::parse(&written(&before, ending).unwrap()[..]).unwrap().0;
            prop_assert_eq!(by_depth(&after), by_depth(&before));
        }
    }

    #[test]
    fn folded_is_sorted_and_settled(before in profile(PLAIN_NAME)) {
        let text = written(&before, ".folded").unwrap();
        prop_assert!(str::from_utf8(&text).unwrap().lines().is_sorted());
        prop_assert_eq!(written(&read_whole(&text), ".folded").unwrap(), text);
    }

    #[test]
    fn short_reads_change_nothing(before in profile(PLAIN_NAME)) {
        for ending in super::READABLE {
            let bytes = written(&before, ending).unwrap();
            prop_assert_eq!(super::input::parse(Trickle(&bytes)).unwrap().0, read_whole(&bytes));
        }
    }
}
