//! Files that were cut or changed.

use super::arbitrary::{HOSTILE_NAME, PLAIN_NAME, profile, with_metric};
use super::{READABLE, input, read_whole, seeded, written};
use crate::aggregate::Pick;
use crate::profile::{Metric, Profile};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

fn values(profile: &Profile) -> Vec<u64> {
    profile.samples.iter().map(|sample| sample.values[profile.types.default]).collect()
}

/// Each replaces up to three bytes.
pub fn edits() -> impl Strategy<Value = Vec<(Index, usize, Vec<u8>)>> {
    let bytes = prop_oneof![vec(any::<u8>(), 0..4), Just(vec![0xff; 9]), Just(vec![0; 3])];
    vec((any::<Index>(), 0..4_usize, bytes), 1..4)
}

pub fn edited(original: &[u8], edits: &[(Index, usize, Vec<u8>)]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for (at, length, new) in edits {
        let start = at.index(bytes.len());
        bytes.splice(start..(start + length).min(bytes.len()), new.iter().copied());
    }
    bytes
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_cut_file_gives_its_first_records(before in profile(PLAIN_NAME), cut: Index) {
        for ending in [".pb", ".pb.gz", ".prof"] {
            let bytes = written(&before, ending).unwrap();
            let length = cut.index(bytes.len());
            match input::parse(&bytes[..length]) {
                Ok((after, warnings)) => {
                    prop_assert!(values(&before).starts_with(&values(&after)));
                    // A bare profile.proto that is cut between two fields is whole.
                    prop_assert!(ending == ".pb" || values(&after) == values(&before) || warnings.len() == 1);
                }
                Err(error) => prop_assert!(length < 200, "{ending} cut at {length}: {error:#}"),
            }
        }
    }

    #[test]
    fn a_changed_file_is_refused_or_can_be_written_again(before in profile(HOSTILE_NAME), edits in vec(edits(), 4)) {
        let untimed = with_metric(before.clone(), Metric::samples());
        let files = READABLE.map(|ending| written(&before, ending)).into_iter().chain([written(&untimed, ".prof")]);
        for original in files.map(Result::unwrap) {
            for edits in &edits {
                let bytes = edited(&original, edits);
                let Ok((after, _)) = input::parse(&bytes[..]) else { continue };
                prop_assert_eq!(values(&read_whole(&written(&after, ".pb").unwrap())), values(&after));
                prop_assert!(written(&after, ".folded").is_ok() && written(&after, ".callgrind").is_ok());
                if let Ok(legacy) = written(&after.pick(Pick::Default).unwrap(), ".prof") {
                    prop_assert!(input::parse(&legacy[..]).is_ok());
                }
            }
        }
    }
}
