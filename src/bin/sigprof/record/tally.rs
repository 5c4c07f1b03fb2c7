//! Counts the samples that processes have taken and not saved. One that sleeps when `-d` is up cannot save.

use crate::aggregate::hook_types::Pair;
use crate::base::event::MAX_EVENTS;
use crate::profile::recording::TALLY_FILE;
use crate::profile::{Function, LOST_SAMPLES, Labels, Line, Location, Profile, Sample};
use anyhow::Result;
use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

/// For each event, the samples that all processes have taken or counted as lost. The numbers wrap.
pub struct Tally([[u8; size_of::<u32>()]; MAX_EVENTS]);

impl Tally {
    const EMPTY: Self = Self([[0; _]; _]);

    pub fn create(folder: &Path) -> io::Result<()> {
        let path = folder.join(TALLY_FILE);
        File::create_new(&path)?.write_all(Self::EMPTY.0.as_flattened())?;
        // It is for whoever may write a profile there.
        fs::set_permissions(path, Permissions::from_mode(0o666))
    }

    pub fn read(folder: &Path) -> Option<Self> {
        let mut tally = Self::EMPTY;
        File::open(folder.join(TALLY_FILE)).ok()?.read_exact(tally.0.as_flattened_mut()).ok()?;
        Some(tally)
    }

    /// Adds the samples that the sum of the processes' files lacks, as lost ones of their event's mean value.
    pub fn add_missing(&self, sum: &mut Profile) -> Result<()> {
        let totals = sum.samples.totals().to_vec();
        let events = sum.types.list.iter().take_while(|metric| Pair::of(metric).is_none()).count() / 2;
        for (event, (&[count, value], &taken)) in
            totals.as_chunks().0.iter().zip(&self.0).enumerate().take(events)
        {
            let missing = u32::from_ne_bytes(taken).wrapping_sub(count as u32) as i32;
            let Ok(missing @ 1..) = u64::try_from(missing) else { continue };
            let (mut values, mean) = (vec![0; totals.len()], value.checked_div(count).unwrap_or(1));
            values[2 * event..][..2].copy_from_slice(&[missing, missing.saturating_mul(mean)]);
            let function =
                id_of(Function { name: LOST_SAMPLES.into(), ..Function::default() }, &mut sum.functions);
            let location = Location { lines: vec![Line { function, number: 0 }], ..Location::default() };
            let stack = &[id_of(location, &mut sum.locations)];
            let labels = id_of(Labels::default(), &mut sum.label_sets);
            sum.samples.push(Sample { stack, labels, values: &values, moments: &[] })?;
        }
        Ok(())
    }
}

fn id_of<T: PartialEq>(item: T, list: &mut Vec<T>) -> u32 {
    list.iter().position(|other| *other == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u32
}
