//! What the library says of a perf map. It becomes the comment and the labels that profile.proto has for that.

use crate::formats::limits;
use crate::profile::{LabelValue, Labels, LabelsId, Sample, Samples};
use crate::symbols::generated::{PERF_MAP_COMMENT, PERF_MAP_STAMP, is_stamp};
use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// None for any other line, and while its numbers are all 0.
pub fn comment(line: &[u8]) -> Option<String> {
    let text = line.strip_prefix(b"# ")?;
    let is_blank = text.strip_prefix(PERF_MAP_COMMENT.as_bytes())?.iter().all(|byte| b"0 ".contains(byte));
    (!is_blank).then(|| String::from_utf8_lossy(text).into())
}

/// The indices of samples, in order, with their stamps.
#[derive(Default)]
pub struct Stamps(Vec<(usize, u64)>);

impl Stamps {
    /// `word` is the frame of a record of count 0, which follows that many samples.
    pub fn add(&mut self, samples: usize, word: u64) {
        let index = samples.checked_sub(1).filter(|&index| self.0.last().is_none_or(|last| last.0 < index));
        self.0.extend(index.filter(|_| is_stamp(word)).map(|index| (index, word)));
    }

    pub fn label(self, samples: Samples) -> Result<(Vec<Labels>, Samples)> {
        if self.0.is_empty() {
            return Ok((vec![Labels::default()], samples));
        }
        let (mut distinct, mut labelled) = (IndexSet::<u64, RandomState>::default(), Samples::default());
        let mut stamps = self.0.into_iter().peekable();
        for (index, sample) in samples.iter().enumerate() {
            let stamp = stamps.next_if(|&(stamped, _)| stamped == index);
            let labels = stamp.map_or(0, |(_, stamp)| 1 + distinct.insert_full(stamp).0 as LabelsId);
            labelled.push(Sample { labels, ..sample })?;
        }
        limits::check_entries(distinct.len(), "stamps")?;
        let labels =
            |stamp| Labels(vec![(PERF_MAP_STAMP.into(), LabelValue::Number(stamp as i64, "".into()))]);
        Ok(([Labels::default()].into_iter().chain(distinct.into_iter().map(labels)).collect(), labelled))
    }
}
