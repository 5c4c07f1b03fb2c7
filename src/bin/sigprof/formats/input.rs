//! Tells what a file is from its first bytes, and reads it.

use super::files::{NEEDS_A_FILE, name_of, refuse_folder};
use super::source::Source;
use super::{NOT_A_PROFILE, folded, legacy, limits, perf_data, pgdata, pprof, traces};
use crate::profile::Profile;
use crate::terminal;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const START_BYTES: usize = 1 << 16;

/// What people give by mistake.
const OTHER_FILES: &[(&[u8], &str)] = &[
    (b"\x7fELF", "an ELF binary"),
    (b"<!DOCTYPE", "a web page or a picture"),
    (b"<!doctype", "a web page or a picture"),
    (b"<html", "a web page"),
    (b"<?xml", "XML or a picture"),
    (b"<svg", "a picture"),
    (b"{\"", "JSON"),
    (b"# callgrind format", "a callgrind file, which sigprof only writes"),
    (b"heap profile:", "a heap dump in text; convert it with pprof -proto"),
    (b"\x1f\x8b", "a gzip file inside a gzip file"),
    (b"\x28\xb5\x2f\xfd", "a zstd file; decompress it first"),
    (b"\xfd7zXZ\0", "an xz file; decompress it first"),
    (b"PK\x03\x04", "a zip archive"),
];

/// `-` is stdin. A torn file gives its whole records and a warning. Every error names the file.
pub fn read(path: &Path) -> Result<Profile> {
    read_event(path, None)
}

/// `event` chooses among those of a perf.data. A file of another format must measure it.
pub fn read_event(path: &Path, event: Option<&str>) -> Result<Profile> {
    let name = name_of(path);
    let outcome = if path == "-" {
        parse_with(io::stdin().lock(), None, event)
    } else {
        open(path).and_then(|file| parse_with(&file, Some(&file), event))
    };
    let (profile, warnings) = outcome.with_context(|| format!("cannot read {name}"))?;
    warnings.iter().for_each(|warning| terminal::warn(format_args!("{name}: {warning}")));
    Ok(profile)
}

fn open(path: &Path) -> Result<File> {
    let file = refuse_folder(File::open(path)?)?;
    limits::check_file(file.metadata()?.len())?;
    Ok(file)
}

fn other_kind(start: &[u8]) -> Option<&'static str> {
    let known = OTHER_FILES.iter().find(|(magic, _)| start.trim_ascii_start().starts_with(magic));
    let is_binary = start.iter().take_while(|&&byte| byte != b'\n').any(|&byte| byte == 0);
    let kind = known.map(|&(_, kind)| kind).or(is_binary.then_some("binary data of no known format"));
    kind.filter(|_| !folded::is_start(start))
}

/// For bytes that are in no file.
pub fn parse(reader: impl Read) -> Result<(Profile, Vec<String>)> {
    parse_with(reader, None, None)
}

/// Returns the warnings too.
fn parse_with(reader: impl Read, file: Option<&File>, event: Option<&str>) -> Result<(Profile, Vec<String>)> {
    let mut source = Source::new(reader)?;
    if source.peek(1)?.is_empty() {
        bail!("{NOT_A_PROFILE}: it is {}", if source.is_torn() { "a damaged gzip file" } else { "empty" });
    }
    let start = source.peek(START_BYTES)?;
    let is_perf_data = perf_data::is_start(start) && !folded::is_start(start);
    let profile = if is_perf_data {
        let Some(profile) = perf_data::read(&mut source, file, event)? else {
            return traces::read_profile(file.context(NEEDS_A_FILE)?);
        };
        profile
    } else if pgdata::is_start(start) {
        pgdata::read(&mut source)?
    } else if legacy::is_start(start) {
        legacy::read(&mut source)?
    } else if pprof::is_start(start) {
        pprof::read(&mut source)?
    } else if let Some(kind) = other_kind(start) {
        bail!("{NOT_A_PROFILE} but {kind}")
    } else {
        folded::read(&mut source)?
    };
    if let Some(event) = event.filter(|_| !is_perf_data) {
        ensure!(
            profile.metric.name == event,
            "it has no event {event}, and measures {}",
            profile.metric.name
        );
    }
    limits::check_amplification(&profile, source.position())?;
    Ok((profile, source.into_warnings()))
}
