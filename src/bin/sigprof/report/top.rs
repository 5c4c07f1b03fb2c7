//! The hottest functions.

use super::Table;
use super::columns::{Limit, Scale, write_left_out};
use super::weights::{WeightTable, Weights};
use crate::profile::{NameId, Names, Profile};
use crate::terminal::printable;
use std::io::{self, Write};

pub struct Top<'a> {
    profile: &'a Profile,
    scale: &'a Scale,
    pub(super) names: Names,
    weight_table: WeightTable,
}

impl<'a> Top<'a> {
    pub fn new(profile: &'a Profile, scale: &'a Scale) -> Self {
        let names = Names::of(profile);
        Self { profile, scale, weight_table: WeightTable::new(names.len()), names }
    }

    pub(super) fn weigh(&mut self, samples: &[usize]) -> Vec<(NameId, Weights)> {
        for sample in samples.iter().map(|&index| self.profile.samples.get(index)) {
            self.weight_table.add(self.names.frames(sample.stack), self.scale.weight(sample));
        }
        self.weight_table.take()
    }
}

impl Table for Top<'_> {
    fn write(&mut self, samples: &[usize], limit: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let mut rows = self.weigh(samples);
        let rank = |&(name, weights): &(NameId, Weights)| (weights.hottest_first(), self.names.name(name));
        let left_out = Limit::of(limit).keep_first(&mut rows, |a, b| rank(a).cmp(&rank(b)));

        writeln!(out, "{}function", self.scale.headings(["self", "total"]))?;
        for (name, Weights { own, total }) in rows {
            writeln!(out, "{}{}", self.scale.cells([own, total]), printable(self.names.name(name)))?;
        }
        write_left_out(left_out, "function", "functions", out)
    }
}
