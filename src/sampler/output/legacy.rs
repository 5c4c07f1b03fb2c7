//! Writes the legacy format so that the process may die between any two steps.
//!
//! A file is a header, records, a trailer, blank lines and the maps. New records go after the trailer,
//! where readers take them for text that they do not know. They begin with a filler that differs from
//! the trailer in one word, and writing that word makes them part of the profile. When the records
//! reach the maps, those are first written again further on.

use super::batch::{Batch, TRAILER};
use super::sink::Sink;
use crate::sampler::arch::PAGE;
use crate::sampler::modules::maps_text;
use crate::sampler::os::Result;
use crate::sampler::os::memory::as_bytes;
use crate::sampler::run::{Measure, RUN, Unit};
use crate::sampler::text::Text;

const HEADER_BYTES: u64 = 40;
const TRAILER_BYTES: u64 = size_of_val(&TRAILER) as u64;

/// What lasts between rounds of writes.
#[derive(Clone, Copy)]
pub struct Layout {
    /// 0 until the header is written.
    trailer_at: u64,
    text_at: u64,
    text_length: u64,
}

pub struct Writer<'a> {
    sink: Sink<'a>,
    layout: &'a mut Layout,
    /// The text begins with this comment, unless the profile is of CPU time.
    preface: Text<300>,
}

impl Layout {
    pub const EMPTY: Self = Self { trailer_at: 0, text_at: 0, text_length: 0 };

    pub fn bytes(&self) -> u64 {
        self.text_at + self.text_length
    }
}

impl<'a> Writer<'a> {
    /// Brings the header and the maps up to date.
    pub fn new(sink: Sink<'a>, layout: &'a mut Layout, metric: &[u8]) -> Result<Self> {
        let mut writer = Self { sink, layout, preface: Text::new() };
        if RUN.measure() != Measure::Cpu {
            writer
                .preface
                .push(b"# metric ")
                .push(RUN.unit().name().as_bytes())
                .push(b" ")
                .push(metric)
                .push(b"\n");
        }
        writer.write_header()?;
        writer.add_new_text()?;
        Ok(writer)
    }

    fn extend(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.sink.extend(bytes, offset, self.layout.bytes())
    }

    fn write_header(&mut self) -> Result<()> {
        if self.layout.trailer_at == 0 {
            let [a, b, c] = TRAILER;
            let period = if RUN.unit() == Unit::Nanoseconds {
                RUN.sample_value() / 1000
            } else {
                RUN.sample_value().max(1)
            };
            self.extend(as_bytes(&[0, 3, 0, period, 0, a, b, c]), 0)?;
            (self.layout.trailer_at, self.layout.text_at) = (HEADER_BYTES, HEADER_BYTES + TRAILER_BYTES);
        }
        Ok(())
    }

    fn add_new_text(&mut self) -> Result<()> {
        if self.layout.text_length == 0 {
            self.extend(self.preface.as_bytes(), self.layout.bytes())?;
            self.layout.text_length = self.preface.as_bytes().len() as u64;
        }
        let new = maps_text::text().get(self.maps_length()..).unwrap_or_default();
        self.extend(new, self.layout.bytes())?;
        self.layout.text_length += new.len() as u64;
        Ok(())
    }

    fn maps_length(&self) -> usize {
        (self.layout.text_length as usize).saturating_sub(self.preface.as_bytes().len())
    }

    /// Where the next batch will begin.
    pub fn next_offset(&self) -> u64 {
        self.layout.trailer_at
    }

    pub fn update(&self, offset: u64, count: u64) -> bool {
        (HEADER_BYTES..self.next_offset()).contains(&offset)
            && self.sink.write_at(&count.to_ne_bytes(), offset).is_ok()
    }

    /// Empties the batch, unless it fails.
    pub fn append(&mut self, batch: &mut Batch) -> Result<()> {
        if batch.is_empty() {
            return Ok(());
        }
        let [_, _, deciding_word, rest @ ..] = batch.with_trailer() else { return Ok(()) };
        let start = self.layout.trailer_at + TRAILER_BYTES;
        let end = start + size_of_val(rest) as u64;
        if end > self.layout.text_at {
            self.move_text_past(end)?;
        }
        self.sink.write_at(as_bytes(rest), start)?;
        self.sink.write_at(&deciding_word.to_ne_bytes(), start - 8)?;
        self.layout.trailer_at = end - 8 - TRAILER_BYTES;
        batch.clear();
        Ok(())
    }

    fn move_text_past(&mut self, records_end: u64) -> Result<()> {
        static BLANK: [u8; PAGE] = [b'\n'; PAGE];
        let Layout { text_at, text_length, .. } = *self.layout;
        let new_at = records_end.max(text_at + text_length);
        // The newline parts the text from the hole before it.
        self.extend(b"\n", new_at - 1)?;
        self.extend(self.preface.as_bytes(), new_at)?;
        let maps = maps_text::text().get(..self.maps_length()).unwrap_or_default();
        self.extend(maps, new_at + self.preface.as_bytes().len() as u64)?;
        self.layout.text_at = new_at;
        // Backwards and within pages, so that what is left of a line is its harmless start.
        let mut end = new_at;
        while end > records_end {
            let start = records_end.max((end - 1) & !(PAGE as u64 - 1));
            self.sink.write_at(BLANK.get(..(end - start) as usize).unwrap_or_default(), start)?;
            end = start;
        }
        Ok(())
    }
}
