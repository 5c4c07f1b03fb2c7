//! The header of a report: how much the profile holds, and what is wrong with it.

use crate::profile::{CUT_STACK, GUESSED_CALLERS, LOST_SAMPLES, Location, Metric, Profile};
use crate::terminal::{counted, percent, printable, quantity};
use std::io::{self, Write};

const MARKERS: [(&str, &str); 3] =
    [(LOST_SAMPLES, "lost"), (CUT_STACK, "with a cut stack"), (GUESSED_CALLERS, "with guessed callers")];

pub struct Overview {
    value: u64,
    count: u64,
    /// The samples that have each of `MARKERS`.
    marked: [u64; MARKERS.len()],
}

impl Overview {
    /// Take it before filtering: a lost sample might have passed any filter.
    pub fn of(profile: &Profile) -> Self {
        let marked = MARKERS.map(|(marker, _)| {
            let is_marker = |location: &Location| {
                location.lines.iter().any(|line| profile.functions[line.function as usize].name == marker)
            };
            let markers: Vec<bool> = profile.locations.iter().map(is_marker).collect();
            if !markers.contains(&true) {
                return 0;
            }
            let samples = profile.samples.iter();
            let marked = samples.filter(|sample| sample.stack.iter().any(|&id| markers[id as usize]));
            marked.map(|sample| sample.count()).sum()
        });
        Self { value: profile.samples.total_value(), count: profile.samples.total_count(), marked }
    }

    /// `selected` is what the filters have left of the profile.
    pub fn write(&self, title: &str, selected: &Profile, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{title}: {}", amount(selected.metric(), self.value, self.count))?;
        for ((marker, meaning), count) in MARKERS.into_iter().zip(self.marked) {
            if count != 0 {
                let (samples, share) = (counted(count, "sample", "samples"), percent(count, self.count));
                writeln!(out, "  {samples} ({share}) {meaning}, marked {marker}")?;
            }
        }
        let (value, count) = (selected.samples.total_value(), selected.samples.total_count());
        if (value, count) != (self.value, self.count) {
            let share = percent(value, self.value);
            writeln!(out, "  selected: {} ({share})", amount(selected.metric(), value, count))?;
        }
        Ok(())
    }
}

/// Such as `1.50 s of cpu in 1500 samples`.
fn amount(metric: &Metric, value: u64, count: u64) -> String {
    let samples = counted(count, "sample", "samples");
    if *metric == Metric::samples() && value == count {
        return samples;
    }
    format!("{} of {} in {samples}", quantity(value, &metric.unit), printable(&metric.name))
}
