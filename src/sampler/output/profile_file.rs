//! The profile's file, in whichever format it has.

use super::batch::{Batch, Encoding};
use super::destination::{Destination, Reached};
use super::used_names::UsedNames;
use super::{Metadata, legacy, proto};
use crate::base::event::{MAX_EVENTS, Weight};
use crate::base::os::{Errno, Result};

pub struct ProfileFile {
    pub metadata: Metadata,
    pub destination: Destination,
    legacy: legacy::Layout,
    proto: proto::Layout,
    names: UsedNames,
    /// Places count bytes through all the files of a profile, so that one in an abandoned file is known for
    /// stale. This is the place of the file's first byte.
    origin: u64,
    /// The last failure that left samples waiting.
    pub error: Option<Errno>,
    /// The last failure that cost samples.
    pub loss: Option<Errno>,
    /// The lost samples of each event that the file shows.
    pub lost_written: [u64; MAX_EVENTS],
}

/// The file, checked and ready for one round of writes.
pub struct Writer<'a> {
    origin: u64,
    encoding: Encoding,
    format: FormatWriter<'a>,
}

enum FormatWriter<'a> {
    Legacy(legacy::Writer<'a>),
    Proto(proto::Writer<'a>),
}

impl ProfileFile {
    #[expect(clippy::declare_interior_mutable_const, reason = "each use is meant to be a new one")]
    pub const CLOSED: Self = Self {
        metadata: Metadata::NONE,
        destination: Destination::NONE,
        legacy: legacy::Layout::EMPTY,
        proto: proto::Layout::EMPTY,
        names: UsedNames::new(),
        origin: 0,
        error: None,
        loss: None,
        lost_written: [0; MAX_EVENTS],
    };

    /// For a new profile.
    pub fn reset(&mut self) {
        (self.legacy, self.origin) = (legacy::Layout::EMPTY, 0);
        self.proto.begin_run();
        self.names.clear();
        (self.error, self.loss, self.lost_written) = (None, None, [0; MAX_EVENTS]);
    }

    /// For when the destination has been given the next window's name.
    pub fn begin_window(&mut self) {
        (self.legacy, self.origin) = (legacy::Layout::EMPTY, self.origin + self.bytes());
        self.proto.begin_run();
        self.names.clear();
    }

    pub fn bytes(&self) -> u64 {
        self.legacy.bytes() + self.proto.bytes()
    }

    /// Whether a frame in the file may have got its name since the last write.
    pub fn lacks_names(&self) -> bool {
        self.names.may_have_new_names()
    }

    /// Makes the file if need be, and brings its maps and names up to date.
    pub fn writer(&mut self) -> Result<Writer<'_>> {
        let bytes = self.bytes();
        let sink = match self.destination.reach()? {
            Reached::Same(sink) => sink,
            Reached::Empty(sink) => {
                (self.legacy, self.origin) = (legacy::Layout::EMPTY, self.origin + bytes);
                self.proto.begin_file();
                self.names.clear();
                sink
            }
        };
        let metadata = &self.metadata;
        let format = if metadata.format.is_legacy() {
            FormatWriter::Legacy(legacy::Writer::new(sink, &mut self.legacy, &mut self.names, metadata)?)
        } else {
            FormatWriter::Proto(proto::Writer::new(sink, &mut self.proto, &mut self.names, metadata)?)
        };
        Ok(Writer { origin: self.origin, encoding: metadata.encoding(), format })
    }

    /// Empties the batch into the file. If that fails for good, its samples count as lost.
    pub fn write(&mut self, batch: &mut Batch) {
        match self.writer().and_then(|mut writer| writer.append(batch)) {
            Ok(()) | Err(Errno(libc::EAGAIN)) => {}
            Err(error) => self.give_up_on(batch, error),
        }
    }

    pub fn give_up_on(&mut self, batch: &mut Batch, error: Errno) {
        batch.samples().count_as_unwritten(self.metadata.totals());
        batch.clear();
        self.loss = Some(error);
    }
}

impl Writer<'_> {
    /// The place that the count of the batch's last record will have. `word` is where it is in the batch.
    pub fn place_of_last(&mut self, batch: &mut Batch, word: u64) -> u64 {
        self.origin
            + match &mut self.format {
                FormatWriter::Legacy(writer) => writer.offset_of(word),
                FormatWriter::Proto(writer) => writer.take(batch),
            }
    }

    /// Sets the weight of a record that is in the file. False if it is not.
    pub fn update(&self, place: u64, weight: Weight) -> bool {
        place.checked_sub(self.origin).filter(|&offset| offset != 0).is_some_and(|offset| {
            match &self.format {
                FormatWriter::Legacy(writer) => writer.update(offset, self.encoding.count(weight)),
                FormatWriter::Proto(writer) => writer.update(offset, weight),
            }
        })
    }

    /// Empties the batch. After a failure, what is left in it has not been written.
    pub fn append(&mut self, batch: &mut Batch) -> Result<()> {
        match &mut self.format {
            FormatWriter::Legacy(writer) => writer.append(batch),
            FormatWriter::Proto(writer) => writer.append(batch),
        }
    }
}
