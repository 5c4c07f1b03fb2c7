//! Makes a profile of a dump, with Go's sample types.

use super::ALLOCATOR_COMMENT;
use super::lines::{Amount, Header, Line, Totals, Writer};
use crate::aggregate::hook_types::{ALLOC, INUSE};
use crate::formats::legacy::maps::{self, Maps};
use crate::formats::limits;
use crate::formats::source::Source;
use crate::profile::{Labels, Location, LocationId, Metric, Profile, Sample, SampleTypes, Samples};
use anyhow::{Context, Result};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

struct Records {
    header: Header,
    /// Whether the dump knows what was allocated, besides what is live.
    has_allocated: bool,
    addresses: IndexSet<u64, RandomState>,
    /// The last one. None until there has been one.
    stack: Option<Vec<LocationId>>,
    stacks: limits::Stacks,
    samples: Samples,
}

pub fn read(source: &mut Source) -> Result<Profile> {
    let mut number = 0;
    let header = loop {
        number += 1;
        match next_line(source)?.context("it is cut off within its header")?.trim() {
            "" => {}
            line => break Header::parse(line)?,
        }
    };
    let mut records = Records::new(header);
    loop {
        number += 1;
        let Some(text) = next_line(source)? else {
            source.tear();
            break;
        };
        let place = || format!("line {number} of its heap dump");
        let line = Line::parse(text.trim(), records.header.writer).context("it is of no known form");
        match line.with_context(place)? {
            Line::MapsFollow => break,
            line => records.add(line).with_context(place)?,
        }
    }
    Ok(records.into_profile(read_maps(source)?))
}

/// None at the end. A line with no end has been cut, and its last address would be a wrong one.
fn next_line(source: &mut Source) -> Result<Option<String>> {
    let line = source.line(|byte| byte == b'\n')?;
    Ok(line.ends_with(b"\n").then(|| String::from_utf8_lossy(line).into_owned()))
}

fn read_maps(source: &mut Source) -> Result<Maps> {
    let mut maps = Maps::default();
    while !source.peek(1)?.is_empty() {
        maps.add_line(source.line(|byte| byte == b'\n')?)?;
    }
    Ok(maps)
}

impl Records {
    fn new(header: Header) -> Self {
        let (addresses, stacks, samples) = Default::default();
        Self {
            has_allocated: header.writer == Writer::HeapProfiler,
            header,
            addresses,
            stack: None,
            stacks,
            samples,
        }
    }

    fn add(&mut self, line: Line) -> Result<()> {
        match line {
            Line::Record(totals, addresses) => self.set_stack(addresses).and_then(|()| self.count(totals))?,
            Line::Stack(addresses) => self.set_stack(addresses)?,
            // jemalloc counts what was allocated only with `prof_accum`.
            Line::AllThreads(totals) if self.stack.is_none() => self.has_allocated = totals.allocated[0] != 0,
            Line::AllThreads(totals) => self.count(totals)?,
            Line::OneThread | Line::Blank | Line::MapsFollow => {}
        }
        Ok(())
    }

    fn set_stack(&mut self, addresses: &str) -> Result<()> {
        let stack = self.stack.insert(Vec::new());
        for word in addresses.split_ascii_whitespace() {
            let address = u64::from_str_radix(word.strip_prefix("0x").unwrap_or(word), 16);
            // All are return addresses, even the leaf's.
            let address = address.ok().context("an address is not a number")?.saturating_sub(1);
            stack.push(self.addresses.insert_full(address).0 as LocationId);
        }
        limits::check_entries(self.addresses.len(), "locations")
    }

    fn count(&mut self, totals: Totals) -> Result<()> {
        let stack = self.stack.as_deref().unwrap_or_default();
        self.stacks.admit(stack.len())?;
        let values = [totals.allocated, totals.live].map(|amount| unsampled(amount, self.header.interval));
        let values = values[usize::from(!self.has_allocated)..].as_flattened();
        if values.iter().any(|&value| value != 0) {
            self.samples.push(Sample { stack, labels: 0, values, moments: &[] })?;
        }
        Ok(())
    }

    fn into_profile(self, maps: Maps) -> Profile {
        let list = [ALLOC, INUSE].map(|pair| pair.metrics())[usize::from(!self.has_allocated)..].concat();
        let (default, period) = (list.len() - 1, self.header.interval.min(i64::MAX as u64));
        let mappings = maps.finish();
        let locations = {
            let find = maps::finder(&mappings);
            let location = |address| Location { mapping: find(address), address, lines: Vec::new() };
            self.addresses.into_iter().map(location).collect()
        };
        Profile {
            types: SampleTypes { list, default, period_type: Metric::new("space", "bytes"), period },
            comments: vec![ALLOCATOR_COMMENT.into()],
            mappings,
            locations,
            label_sets: vec![Labels::default()],
            samples: self.samples,
            ..Profile::default()
        }
    }
}

/// A block is sampled with the chance `1 - exp(-size / interval)`. Only the mean size of a stack's blocks is known.
fn unsampled(amount: Amount, interval: u64) -> Amount {
    if interval == 0 || amount.contains(&0) {
        return amount;
    }
    let [objects, bytes] = amount.map(|number| number as f64);
    let chance = -(-bytes / objects / interval as f64).exp_m1();
    [objects, bytes].map(|number| (number / chance).round() as u64)
}
