//! Names generated code from `/tmp/perf-PID.map`, as it was at the time of each sample.

use crate::base::pprof::{FIXED_STRINGS, Fixed};
use crate::profile::perf_map::history::{self, Question};
use crate::profile::perf_map::{Map, Origin, Stamp};
use crate::profile::{
    Function, FunctionId, LabelValue, Labels, LabelsId, Line, Location, LocationId, PROCESS_ID, Profile,
    Sample, Samples,
};
use crate::terminal::warn;
use anyhow::Result;
use foldhash::fast::RandomState;
use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::rc::Rc;

/// What the library says of a map: a comment with this start, and a label with a stamp.
pub const PERF_MAP_COMMENT: &str = "[perf map] ";
pub const PERF_MAP_STAMP: &str = FIXED_STRINGS[Fixed::PerfMap as usize];
/// The same comment for one of several processes that were recorded from outside. They have no stamps.
pub const PROCESS_MAP_COMMENT: &str = "[perf map of process] ";

const MAX_BYTES: u64 = 4 << 30;

/// For a profile that was just read from `source`. A map that cannot be trusted gives a warning.
/// What the library said of the map is taken out, since it holds for no sum of profiles.
pub fn add_names(mut profile: Profile, source: &Path) -> Result<Profile> {
    add_names_by_process(&mut profile, source)?;
    let comments = profile.comments.extract_if(.., |comment| comment.starts_with(PERF_MAP_COMMENT));
    let comments: Vec<String> = comments.collect();
    let stamps: Vec<Option<Stamp>> = profile.label_sets.iter_mut().map(take_stamp).collect();
    // Another tool may have added up several processes.
    if let [comment] = &comments[..]
        && let Some(origin) = parse_origin(&comment[PERF_MAP_COMMENT.len()..], &profile)
    {
        match answers(&profile, profile.samples.iter(), &stamps, &origin, source) {
            Ok(answers) => rename(&mut profile, &stamps, &answers)?,
            Err(error) => warn(format_args!("no names from {}: {error:#}", origin.path().display())),
        }
    }
    if stamps.iter().any(Option::is_some) {
        join_label_sets(&mut profile)?;
    }
    Ok(profile)
}

/// A recording from outside has a comment for each process, and no stamps.
fn add_names_by_process(profile: &mut Profile, source: &Path) -> Result<()> {
    let comments: Vec<String> =
        profile.comments.extract_if(.., |comment| comment.starts_with(PROCESS_MAP_COMMENT)).collect();
    if comments.is_empty() {
        return Ok(());
    }
    let pid_of = |labels: &Labels| match labels.get(PROCESS_ID)? {
        &LabelValue::Number(pid, _) => Some(pid as u64),
        LabelValue::Text(_) => None,
    };
    let pids: Vec<Option<u64>> = profile.label_sets.iter().map(pid_of).collect();
    let mut by_pid = HashMap::<_, Vec<Sample>>::default();
    profile
        .samples
        .iter()
        .for_each(|sample| by_pid.entry(pids[sample.labels as usize]).or_default().push(sample));

    let (no_stamps, mut names) = (vec![None; pids.len()], Answers::default());
    for origin in comments.iter().filter_map(|text| parse_origin(&text[PROCESS_MAP_COMMENT.len()..], profile))
    {
        let pid = Some(origin.pid);
        let samples = by_pid.remove(&pid).unwrap_or_default();
        match answers(profile, samples.into_iter(), &no_stamps, &origin, source) {
            Ok(answers) => {
                names.extend(answers.into_iter().map(|((_, address), name)| ((pid, address), name)))
            }
            Err(error) => warn(format_args!("no names from {}: {error:#}", origin.path().display())),
        }
    }
    rename(profile, &pids, &names)
}

fn parse_origin(text: &str, profile: &Profile) -> Option<Origin> {
    let numbers: Option<Vec<_>> = text.split(' ').map(|word| u64::from_str_radix(word, 16).ok()).collect();
    let [pid, inherited, started_ns, ref rest @ ..] = numbers?[..] else { return None };
    let saved_ns = rest.first().copied().unwrap_or(profile.started_ns.saturating_add(profile.duration_ns));
    Some(Origin { pid, inherited: Stamp::new(inherited), time_ns: started_ns..saved_ns })
}

fn take_stamp(labels: &mut Labels) -> Option<Stamp> {
    let &LabelValue::Number(number, _) = labels.get(PERF_MAP_STAMP)? else { return None };
    let stamp = Stamp::new(number as u64)?;
    labels.0.retain(|(key, _)| key != PERF_MAP_STAMP);
    Some(stamp)
}

fn is_unnamed(location: &Location) -> bool {
    location.mapping.is_none() && location.lines.is_empty()
}

/// The name of each address, by the stamp or the process of its sample.
type Answers<Key> = HashMap<(Key, u64), Rc<str>>;

fn answers<'a>(
    profile: &Profile,
    samples: impl Iterator<Item = Sample<'a>>,
    stamps: &[Option<Stamp>],
    origin: &Origin,
    source: &Path,
) -> Result<Answers<Option<Stamp>>> {
    let mut asked = HashSet::default();
    for sample in samples {
        let locations = sample.stack.iter().map(|&id| &profile.locations[id as usize]);
        let addresses = locations.filter(|location| is_unnamed(location)).map(|location| location.address);
        asked.extend(addresses.map(|address| (stamps[sample.labels as usize], address)));
    }
    // The process wrote the profile, so the profile's owner is its user.
    let open = || Map::open(origin, source.metadata().ok().map(|status| status.uid()), MAX_BYTES);
    let Some(map) = (!asked.is_empty()).then(open).transpose()?.flatten() else {
        return Ok(Answers::default());
    };
    let trust = map.trust(origin, asked.iter().map(|&(stamp, _)| stamp))?;
    if trust.is_partial {
        warn(format_args!(
            "{} has been rewritten, so some samples get no names from it",
            origin.path().display()
        ));
    }
    let question =
        |key @ (stamp, address)| Some((key, Question { length: *trust.lengths.get(&stamp)?, address }));
    let (keys, questions): (Vec<_>, Vec<_>) = asked.into_iter().filter_map(question).unzip();
    let names = history::answer(&questions, map.lines(trust.bytes)?)?;
    Ok(keys.into_iter().zip(names).filter_map(|(key, name)| Some((key, name?))).collect())
}

/// An address becomes one location for each name that it has had. `keys` has one for each label set.
fn rename<Key: Copy + Eq + Hash>(profile: &mut Profile, keys: &[Key], answers: &Answers<Key>) -> Result<()> {
    if answers.is_empty() {
        return Ok(());
    }
    let mut functions = IndexSet::<&str, RandomState>::default();
    let mut locations = IndexSet::<(u64, usize), RandomState>::default();
    let (mut samples, mut stack) = (Samples::default(), Vec::new());
    for sample in profile.samples.iter() {
        stack.clear();
        stack.extend(sample.stack.iter().map(|&id| {
            let location = &profile.locations[id as usize];
            let key = is_unnamed(location).then_some((keys[sample.labels as usize], location.address));
            key.and_then(|key| answers.get(&key)).map_or(id, |name| {
                let (index, _) = locations.insert_full((location.address, functions.insert_full(name).0));
                (profile.locations.len() + index) as LocationId
            })
        }));
        samples.push(Sample { stack: &stack, ..sample })?;
    }
    let line = |function| Line { function: (profile.functions.len() + function) as FunctionId, number: 0 };
    let location = |(address, function)| Location { mapping: None, address, lines: vec![line(function)] };
    profile.locations.extend(locations.into_iter().map(location));
    profile
        .functions
        .extend(functions.into_iter().map(|name| Function { name: name.into(), ..Function::default() }));
    profile.samples = samples;
    Ok(())
}

/// Without their stamps, many are equal.
fn join_label_sets(profile: &mut Profile) -> Result<()> {
    let mut distinct = IndexSet::<Labels, RandomState>::default();
    let ids: Vec<_> = profile.label_sets.drain(..).map(|labels| distinct.insert_full(labels).0).collect();
    profile.label_sets.extend(distinct);
    for sample in std::mem::take(&mut profile.samples).iter() {
        profile.samples.push(Sample { labels: ids[sample.labels as usize] as LabelsId, ..sample })?;
    }
    Ok(())
}
