//! The sample types of the heap and of locks. They come in pairs, whose counts are of objects or waits, not samples.

use crate::profile::{Metric, SampleTypes};

pub use crate::base::hooks::{ALLOC, CAUSED_DELAY, DELAY, INUSE, PEAK, Pair};

const PAIRS: [&Pair; 5] = [&ALLOC, &INUSE, &PEAK, &DELAY, &CAUSED_DELAY];

impl Pair {
    /// The pair that has this type.
    pub fn of(metric: &Metric) -> Option<&'static Self> {
        Self::named(&metric.name).filter(|pair| pair.metrics().contains(metric))
    }

    /// The pair that has a type of this name, as a user may spell it.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name = name.to_ascii_lowercase().replace('-', "_");
        PAIRS.into_iter().find(|pair| pair.count == name || pair.amount == name)
    }

    /// The count, and then the amount.
    pub fn metrics(&self) -> [Metric; 2] {
        [Metric::new(self.count, "count"), Metric::new(self.amount, self.unit)]
    }
}

impl SampleTypes {
    /// The indices of the pair's count and amount.
    pub fn indices_of(&self, pair: &Pair) -> [Option<usize>; 2] {
        pair.metrics().map(|metric| self.list.iter().position(|other| *other == metric))
    }
}
