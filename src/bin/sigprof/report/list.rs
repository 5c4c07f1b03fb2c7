//! Single samples, in the order in which they were taken.

use super::columns::write_left_out;
use crate::profile::{Labels, Line, Location, Moment, Profile};
use crate::terminal::{counted, printable};
use anyhow::{Result, ensure};
use std::io::{self, Write};
use std::path::Path;

pub struct List<'a> {
    profile: &'a Profile,
    /// With the index of each one's stack, sorted.
    moments: Vec<(Moment, usize)>,
}

impl<'a> List<'a> {
    /// Call it before filtering.
    pub fn require_times_in(profile: &Profile) -> Result<()> {
        ensure!(
            profile.is_empty() || profile.samples.recordings() != 0,
            "the profile has totals, and no single samples to list; record with --outside, -p or perf record"
        );
        Ok(())
    }

    pub fn new(profile: &'a Profile) -> Self {
        let samples = profile.samples.iter().enumerate();
        let mut moments: Vec<_> = samples
            .flat_map(|(index, sample)| sample.moments.iter().map(move |&moment| (moment, index)))
            .collect();
        moments.sort_unstable();
        Self { profile, moments }
    }

    /// With no limit, or 0, it shows all.
    pub fn write(&self, limit: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        let Self { profile, moments } = self;
        let shown = limit.filter(|&limit| limit != 0).unwrap_or(usize::MAX).min(moments.len());
        let folder = std::env::current_dir().unwrap_or_default();
        let mut frames: Vec<Option<String>> = vec![None; profile.locations.len()];
        let threads: Vec<String> = profile.label_sets.iter().map(process_and_thread).collect();
        let mut recording = (profile.samples.recordings() == 1).then_some(0);
        for &(moment, index) in &moments[..shown] {
            if recording.replace(moment.recording) != Some(moment.recording) {
                writeln!(out, "\nRecording {}", u64::from(moment.recording) + 1)?;
            }
            let sample = profile.samples.get(index);
            let (seconds, fraction) = (moment.time_ns / 1_000_000_000, moment.time_ns % 1_000_000_000);
            let cpu = moment.cpu_from_1.checked_sub(1).map(|cpu| format!("  cpu {cpu}")).unwrap_or_default();
            writeln!(out, "\n{seconds}.{fraction:09}{}{cpu}", threads[sample.labels as usize])?;
            for &id in sample.stack {
                let describe = || self.describe(&profile.locations[id as usize], &folder);
                out.write_all(frames[id as usize].get_or_insert_with(describe).as_bytes())?;
            }
        }
        write_left_out(moments.len() - shown, "sample", "samples", out)?;
        match profile.samples.total_count().saturating_sub(moments.len() as u64) {
            0 => Ok(()),
            untimed => writeln!(out, "({} with no time left out)", counted(untimed, "sample", "samples")),
        }
    }

    /// A line for each function, the innermost first.
    fn describe(&self, location: &Location, folder: &Path) -> String {
        let line = |&Line { function, number }: &Line| {
            let function = &self.profile.functions[function as usize];
            let path = Path::new(&function.file);
            match number != 0 && !function.file.is_empty() {
                true => format!(
                    "{}  {}:{number}",
                    function.name,
                    path.strip_prefix(folder).unwrap_or(path).display()
                ),
                false => function.name.clone(),
            }
        };
        let address = location.lines.is_empty().then(|| self.profile.address_name(location));
        location
            .lines
            .iter()
            .map(line)
            .chain(address)
            .map(|text| format!("    {}\n", printable(&text)))
            .collect()
    }
}

fn process_and_thread(labels: &Labels) -> String {
    let parts = [("process", labels.process()), ("thread", labels.thread())];
    parts.into_iter().filter_map(|(kind, name)| Some(format!("  {kind} {}", printable(&name?)))).collect()
}
