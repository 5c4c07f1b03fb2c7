//! Writes the legacy format so that the process may die between any two steps.
//!
//! A file is a header, records, a trailer, blank lines and the maps. New records go after the trailer,
//! where readers take them for text that they do not know. They begin with a filler that differs from
//! the trailer in one word, and writing that word makes them part of the profile. When the records
//! reach the maps, those are first written again further on.

use super::batch::{Batch, TRAILER};
use super::destination::{Destination, Reached};
use crate::sampler::arch::PAGE;
use crate::sampler::modules::maps_text;
use crate::sampler::os::file::File;
use crate::sampler::os::memory::as_bytes;
use crate::sampler::os::{Errno, Result, process};
use crate::sampler::run::{RUN, TOTALS};

const HEADER_BYTES: u64 = 40;
const TRAILER_BYTES: u64 = size_of_val(&TRAILER) as u64;

pub struct ProfileFile {
    pub destination: Destination,
    layout: Layout,
    /// The last failure that left samples waiting.
    pub error: Option<Errno>,
    /// The last failure that cost samples.
    pub loss: Option<Errno>,
    /// The lost samples that the file shows.
    pub lost_written: u64,
}

/// Places count bytes through all the files of a run, so that one in an abandoned file is known for stale.
#[derive(Clone, Copy)]
struct Layout {
    /// The place of the file's first byte.
    origin: u64,
    /// 0 until the header is written.
    trailer_at: u64,
    text_at: u64,
    text_length: u64,
}

/// The file, checked and ready for one round of writes.
pub struct Writer<'a> {
    file: &'a File,
    layout: &'a mut Layout,
    /// Writing past `RLIMIT_FSIZE` would send the host a fatal signal.
    size_limit: u64,
}

impl Layout {
    const EMPTY: Self = Self { origin: 0, trailer_at: 0, text_at: 0, text_length: 0 };
}

impl ProfileFile {
    pub const CLOSED: Self = Self {
        destination: Destination::NONE,
        layout: Layout::EMPTY,
        error: None,
        loss: None,
        lost_written: 0,
    };

    /// For a new run.
    pub fn reset(&mut self) {
        (self.layout, self.error, self.loss, self.lost_written) = (Layout::EMPTY, None, None, 0);
    }

    pub fn bytes(&self) -> u64 {
        self.layout.text_at + self.layout.text_length
    }

    /// Makes the file if need be, and brings its maps up to date.
    pub fn writer(&mut self) -> Result<Writer<'_>> {
        let file = match self.destination.reach()? {
            Reached::Same(file) => file,
            Reached::Empty(file) => {
                self.layout = Layout { origin: self.layout.origin + self.layout.trailer_at, ..Layout::EMPTY };
                file
            }
        };
        let mut writer =
            Writer { file, layout: &mut self.layout, size_limit: process::limit(libc::RLIMIT_FSIZE) };
        writer.write_header()?;
        writer.add_new_text()?;
        Ok(writer)
    }

    /// Empties the batch into the file. If that fails for good, its samples count as lost.
    pub fn write(&mut self, batch: &mut Batch) {
        match self.writer().and_then(|mut writer| writer.append(batch)) {
            Ok(()) | Err(Errno(libc::EAGAIN)) => {}
            Err(error) => self.give_up_on(batch, error),
        }
        self.destination.rest();
    }

    pub fn give_up_on(&mut self, batch: &mut Batch, error: Errno) {
        TOTALS.unwritten.add(batch.weight());
        batch.clear();
        self.loss = Some(error);
    }
}

impl Writer<'_> {
    fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        if offset + bytes.len() as u64 > self.size_limit {
            return Err(Errno(libc::EFBIG));
        }
        self.file.write_all_at(bytes, offset)
    }

    /// A write that fails halfway is cut off again.
    fn extend(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.write_at(bytes, offset)
            .inspect_err(|_| _ = self.file.truncate(self.layout.text_at + self.layout.text_length))
    }

    fn write_header(&mut self) -> Result<()> {
        if self.layout.trailer_at == 0 {
            let [a, b, c] = TRAILER;
            self.extend(as_bytes(&[0, 3, 0, RUN.period_ns() / 1000, 0, a, b, c]), 0)?;
            (self.layout.trailer_at, self.layout.text_at) = (HEADER_BYTES, HEADER_BYTES + TRAILER_BYTES);
        }
        Ok(())
    }

    fn add_new_text(&mut self) -> Result<()> {
        let new = maps_text::text().get(self.layout.text_length as usize..).unwrap_or_default();
        self.extend(new, self.layout.text_at + self.layout.text_length)?;
        self.layout.text_length += new.len() as u64;
        Ok(())
    }

    /// The place at which the next batch will begin.
    pub fn next_place(&self) -> u64 {
        self.layout.origin + self.layout.trailer_at
    }

    /// Sets the count of a record that is in the file. False if it is not.
    pub fn update(&self, place: u64, count: u64) -> bool {
        (self.layout.origin + HEADER_BYTES..self.next_place()).contains(&place)
            && self.write_at(&count.to_ne_bytes(), place - self.layout.origin).is_ok()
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
        self.write_at(as_bytes(rest), start)?;
        self.write_at(&deciding_word.to_ne_bytes(), start - 8)?;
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
        self.extend(maps_text::text().get(..text_length as usize).unwrap_or_default(), new_at)?;
        self.layout.text_at = new_at;
        // Backwards and within pages, so that what is left of a line is its harmless start.
        let mut end = new_at;
        while end > records_end {
            let start = records_end.max((end - 1) & !(PAGE as u64 - 1));
            self.write_at(BLANK.get(..(end - start) as usize).unwrap_or_default(), start)?;
            end = start;
        }
        Ok(())
    }
}
