//! perfgrind's format: perf's MMAP and SAMPLE records, in one address space and with no header.

use super::legacy::AddressSpace;
use super::limits;
use super::perf_data::{admit, next_record};
use super::source::Source;
use crate::perf::record::{Head, MISC_USER, context, kind};
use crate::perf::{Assembler, Bytes, Fields, Header, Layout, Record, SampledEvent};
use crate::profile::kallsyms;
use crate::profile::{LocationId, Mapping, Metric, Profile};
use crate::terminal::counted;
use anyhow::{Context, Result, ensure};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

/// PERF_SAMPLE_IP and PERF_SAMPLE_CALLCHAIN.
const SAMPLE_TYPE: u64 = 0x21;
/// Of an MMAP record, before its path.
const MMAP_BYTES: usize = 40;
/// perfgrind reads each record into a buffer of this size.
const MAX_RECORD_BYTES: usize = 4136;
/// It looks at 127 words of a callchain, and the first is the context.
const MAX_FRAMES: usize = 126;

pub fn is_start(bytes: &[u8]) -> bool {
    let Some(head) = Head::parse(bytes).filter(|head| head.size <= MAX_RECORD_BYTES && head.size % 8 == 0)
    else {
        return false;
    };
    match head.kind {
        kind::MMAP => head.size > MMAP_BYTES && matches!(bytes.get(MMAP_BYTES), Some(b'/' | b'[' | 0)),
        kind::SAMPLE => Bytes(bytes).words().nth(2) == (head.size as u64 / 8).checked_sub(3),
        _ => false,
    }
}

pub fn read(source: &mut Source) -> Result<Profile> {
    let layout = Layout { sample_type: SAMPLE_TYPE, ..Layout::default() };
    let mut assembler = Assembler::with_kernel(String::new());
    while let Some((_, bytes)) = next_record(source)? {
        match layout.parse(bytes) {
            // Samples do not say which process they are from.
            Some(Record::Mmap(mut mmap)) => {
                mmap.pid = 0;
                admit(&mut assembler, 0, Record::Mmap(mmap))?;
            }
            Some(sample @ Record::Sample(_)) => admit(&mut assembler, 0, sample)?,
            _ => {
                source.tear();
                break;
            }
        }
    }
    let events = vec![SampledEvent { number: 0, metric: Metric::samples(), period: 1 }];
    assembler.finish(Header { events, ..Header::default() })
}

/// Returns warnings of what the format cannot hold.
pub fn write(profile: &Profile, out: &mut dyn Write) -> Result<Vec<String>> {
    let space = AddressSpace::of(profile)?;
    let is_user = |mapping: &Mapping| mapping.path != *kallsyms::PATH;
    let mappings: Vec<&Mapping> = space.mappings.iter().filter(|mapping| is_user(mapping)).collect();
    ensure!(
        !mappings.is_empty(),
        "a .pgdata file needs addresses, and this profile has none; use .callgrind"
    );
    let is_code = |&&id: &&LocationId| {
        let location = &profile.locations[id as usize];
        let is_in_user_space = |id| is_user(&profile.mappings[id as usize]);
        location.address != 0
            && space.addresses[id as usize] < context::LOWEST - 1
            && location.mapping.is_none_or(is_in_user_space)
    };
    let most_bytes = profile.samples.iter().fold(0_u64, |sum, sample| {
        sum.saturating_add(sample.count().saturating_mul(8 * (4 + sample.stack.len().min(MAX_FRAMES) as u64)))
    });
    limits::check_file(most_bytes).context("a .pgdata file has a record for each sample; use .callgrind")?;

    for mapping in mappings {
        let path = mapping.path.as_os_str().as_bytes();
        let path = &path[..path.len().min(MAX_RECORD_BYTES - MMAP_BYTES - 1)];
        let words = [0, mapping.start, mapping.end - mapping.start, mapping.file_offset];
        out.write_all(&Fields::default().words(&words).text(path).record(kind::MMAP, MISC_USER))?;
    }
    let (mut left_out, mut cut) = (0, 0);
    for sample in profile.samples.iter() {
        let mut addresses = sample.stack.iter().filter(is_code).map(|&id| space.addresses[id as usize]);
        let Some(ip) = addresses.next() else {
            left_out += sample.count();
            continue;
        };
        let mut words = vec![ip, 0, context::USER, ip];
        words.extend(addresses.by_ref().take(MAX_FRAMES - 1).map(|caller| caller + 1));
        words[1] = words.len() as u64 - 2;
        cut += addresses.next().map_or(0, |_| sample.count());
        let bytes = Fields::default().words(&words).record(kind::SAMPLE, MISC_USER);
        (0..sample.count()).try_for_each(|_| out.write_all(&bytes))?;
    }

    let mean = profile.samples.total_value() / profile.samples.total_count().max(1);
    let is_uneven = profile.samples.iter().any(|sample| sample.value() / sample.count().max(1) != mean);
    let samples = |count| counted(count, "sample", "samples");
    let warnings = [
        (left_out != 0, format!("left out {} with no address in the program", samples(left_out))),
        (cut != 0, format!("cut the stacks of {} to {MAX_FRAMES} frames", samples(cut))),
        (is_uneven, "the samples differ in value, and in a .pgdata file each counts as 1".into()),
    ];
    Ok(warnings.into_iter().filter_map(|(applies, text)| applies.then_some(text)).collect())
}
