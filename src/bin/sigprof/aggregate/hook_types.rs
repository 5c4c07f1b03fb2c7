//! The sample types of the heap and of locks. They come in pairs, whose counts are of objects or waits, not samples.

use crate::profile::{Metric, SampleTypes};

/// A count and its amount, as Go names them.
#[derive(PartialEq)]
pub struct Pair {
    pub count: &'static str,
    pub amount: &'static str,
    /// Of the amount.
    pub unit: &'static str,
    /// What is counted: one, and many.
    pub nouns: [&'static str; 2],
}

const fn of_heap(count: &'static str, amount: &'static str) -> Pair {
    Pair { count, amount, unit: "bytes", nouns: ["object", "objects"] }
}

const fn of_locks(count: &'static str, amount: &'static str) -> Pair {
    Pair { count, amount, unit: "nanoseconds", nouns: ["contention", "contentions"] }
}

pub const ALLOC: Pair = of_heap("alloc_objects", "alloc_space");
pub const INUSE: Pair = of_heap("inuse_objects", "inuse_space");
pub const PEAK: Pair = of_heap("peak_objects", "peak_space");
pub const DELAY: Pair = of_locks("contentions", "delay");
pub const CAUSED_DELAY: Pair = of_locks("caused_contentions", "caused_delay");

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
