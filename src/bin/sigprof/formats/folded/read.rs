//! Reads folded stacks as editors and shells leave them.

use super::amount::{Amount, Fractions};
use super::is_comment;
use crate::formats::source::Source;
use crate::formats::{NOT_A_PROFILE, UNKNOWN, limits};
use crate::profile::{Function, Labels, Line, Location, LocationId, Profile, Sample, SampleTypes, Samples};
use anyhow::{Context, Result, ensure};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Room for a title, or for what a tool printed before its stacks.
const MAX_LEAD_OF_OTHER_LINES: usize = 100;

#[derive(Default)]
struct Reader {
    names: IndexSet<Box<[u8]>, RandomState>,
    samples: Samples,
    fractions: Fractions,
    stacks: limits::Stacks,
    stack: Vec<LocationId>,
    other_lines: usize,
    first_other_line: Option<usize>,
    lines_with_two_values: usize,
    has_calls: bool,
}

/// Whether the first line is a stack and a number, however odd its names are.
pub fn is_start(bytes: &[u8]) -> bool {
    let line = bytes.trim_ascii_start().split(|&byte| is_line_end(byte)).next();
    line.is_some_and(|line| split_value(line.trim_ascii()).is_some())
}

fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

pub fn read(source: &mut Source) -> Result<Profile> {
    let (mut reader, mut line) = (Reader::default(), Vec::new());
    let (mut number, mut follows_return) = (0, false);
    loop {
        line.clear();
        line.extend(source.line(is_line_end)?);
        let Some(&end) = line.last() else { break };
        number += usize::from(!(follows_return && line == b"\n"));
        follows_return = end == b'\r';

        // Each of several files that were concatenated may have a byte order mark.
        let text = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&line).trim_ascii();
        if text.is_empty() || is_comment(text) {
            continue;
        }
        let is_unended = !is_line_end(end);

        match split_value(text) {
            Some((stack, amount)) if !(is_unended && source.is_torn()) => {
                reader.has_calls |= stack.contains(&b';');
                reader.add(stack, amount).with_context(|| format!("line {number}"))?;
            }
            _ if is_unended => {
                reader.has_calls |= text.contains(&b';');
                source.tear();
            }
            _ => reader.skip(number)?,
        }
    }
    reader.finish(source)
}

fn split_value(line: &[u8]) -> Option<(&[u8], Amount)> {
    let (stack, value) = line.split_at(line.iter().rposition(u8::is_ascii_whitespace)?);
    Some((stack.trim_ascii_end(), Amount::parse(&value[1..])?))
}

/// What is not UTF-8 is taken for Latin-1, in which different names stay different.
fn decoded(name: Box<[u8]>) -> String {
    let latin_1 = |bytes: &[u8]| bytes.iter().copied().map(char::from).collect();
    String::from_utf8(name.into()).unwrap_or_else(|error| latin_1(error.as_bytes()))
}

impl Reader {
    fn add(&mut self, stack: &[u8], amount: Amount) -> Result<()> {
        self.stack.clear();
        // Some tools end each frame with a semicolon.
        for name in stack.rsplit(|&byte| byte == b';').map(<[u8]>::trim_ascii).filter(|name| !name.is_empty())
        {
            self.add_frame(name)?;
        }
        if self.stack.is_empty() {
            self.add_frame(UNKNOWN.as_bytes())?;
        }
        self.stacks.admit(self.stack.len())?;
        self.lines_with_two_values += usize::from(split_value(stack).is_some());
        let value = self.fractions.admit(self.samples.len(), amount)?;
        Ok(self.samples.push(Sample { stack: &self.stack, labels: 0, values: &[value; 2], moments: &[] })?)
    }

    fn add_frame(&mut self, name: &[u8]) -> Result<()> {
        let index = self.names.get_index_of(name).unwrap_or_else(|| self.names.insert_full(name.into()).0);
        self.stack.push(index as LocationId);
        limits::check_depth(self.stack.len())?;
        limits::check_entries(self.names.len(), "functions")
    }

    fn skip(&mut self, number: usize) -> Result<()> {
        self.other_lines += 1;
        self.first_other_line.get_or_insert(number);
        ensure!(self.other_lines <= self.samples.len() + MAX_LEAD_OF_OTHER_LINES, self.refusal());
        Ok(())
    }

    fn refusal(&self) -> String {
        match self.first_other_line {
            Some(number) => format!("{NOT_A_PROFILE}: line {number} is not a folded stack and a number"),
            None => NOT_A_PROFILE.into(),
        }
    }

    fn finish(mut self, source: &mut Source) -> Result<Profile> {
        // Prose too has lines that end in a number, but it has few, and they are not stacks.
        let stacks_needed = match self.has_calls {
            true => self.other_lines.max(1),
            false => 2 * self.other_lines + usize::from(source.is_torn()) + 1,
        };
        ensure!(self.samples.len() >= stacks_needed, self.refusal());
        if let Some(first) = self.first_other_line {
            let count = self.other_lines;
            source
                .warn(format!("left out what is not a stack and a number: line {first}, and {count} in all"));
        }
        if self.lines_with_two_values == self.samples.len() && self.samples.len() > 1 {
            source.warn("each line ends in two numbers; the first was taken as part of a name");
        }
        let location =
            |function| Location { lines: vec![Line { function, number: 0 }], ..Location::default() };
        let function = |name| Function { name: decoded(name), ..Function::default() };
        Ok(Profile {
            types: SampleTypes::of_event(self.fractions.settle(&mut self.samples, source)?, 1),
            locations: (0..self.names.len() as u32).map(location).collect(),
            functions: self.names.into_iter().map(function).collect(),
            label_sets: vec![Labels::default()],
            samples: self.samples,
            ..Profile::default()
        })
    }
}
