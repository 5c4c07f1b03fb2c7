//! Chooses a format by the name of a file, and writes it.

use super::{callgrind, folded, legacy, pgdata, pprof};
use crate::profile::Profile;
use crate::{flame, output_file, terminal};
use anyhow::{Result, bail};
use flate2::Compression;
use flate2::write::GzEncoder;
use std::io::Write;
use std::path::Path;

type Writer = fn(&Profile, &mut dyn Write) -> Result<()>;

const ENDINGS: &[(&str, Writer)] = &[
    (".pb.gz", write_packed_pprof),
    (".pb", pprof::write),
    (".prof", write_legacy),
    (".callgrind", callgrind::write),
    (".pgdata", write_pgdata),
    (".folded", |profile, out| folded::write(profile, false, out)),
    (".svg", flame::write_svg),
    (".html", flame::write_html),
];

/// It is made from a processor trace, and not from a profile.
pub fn is_timeline(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("pftrace"))
}

/// Fails as `write` would because of the name or the folder, and changes nothing.
pub fn check_output(path: &Path) -> Result<()> {
    writer_for(path)?;
    output_file::check(path)
}

pub fn write(profile: &Profile, path: &Path) -> Result<()> {
    let writer = writer_for(path)?;
    output_file::write(path, |out| writer(profile, out))
}

pub fn writer_for(path: &Path) -> Result<Writer> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match ENDINGS.iter().find(|(ending, _)| name.ends_with(ending)) {
        Some(&(_, writer)) => Ok(writer),
        // As Valgrind names its files, and as KCachegrind looks for them.
        None if name.starts_with("callgrind.out") => Ok(callgrind::write),
        None if is_timeline(path) => {
            bail!("{} would be a timeline, which only `sigprof convert` makes, from a trace", path.display())
        }
        None => {
            let endings: Vec<&str> = ENDINGS.iter().map(|&(ending, _)| ending).collect();
            bail!(
                "cannot tell the format of {}: its name must end in one of {}, or in .pftrace for a trace",
                path.display(),
                endings.join(", ")
            )
        }
    }
}

fn write_legacy(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    legacy::write(profile, out)?.iter().for_each(terminal::warn);
    Ok(())
}

fn write_pgdata(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    pgdata::write(profile, out)?.iter().for_each(terminal::warn);
    Ok(())
}

fn write_packed_pprof(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    // A low level, because `record` makes the user wait for this.
    let mut packed = GzEncoder::new(out, Compression::new(3));
    pprof::write(profile, &mut packed)?;
    Ok(packed.try_finish()?)
}
