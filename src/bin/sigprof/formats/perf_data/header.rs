//! The header of a perf.data that was not written to a pipe.

use super::events::Events;
use super::features::{self, Features};
use super::sections::{Section, Sections};
use crate::formats::limits;
use crate::perf::Bytes;
use anyhow::{Context, Result, ensure};

pub const MAGIC: &[u8; 8] = b"PERFILE2";
pub const DAMAGED: &str = "its perf.data header is cut off or damaged";
/// The first version of `perf_event_attr`.
const MIN_ATTRIBUTE_BYTES: u64 = 64;

pub struct FileHeader {
    /// Of an event's attributes, with the section of its ids.
    event_bytes: u64,
    events: Section,
    pub data: Section,
    /// The first 64 bits, which are all that are defined.
    features: u64,
}

impl FileHeader {
    pub const BYTES: usize = 104;

    pub fn parse(start: &[u8]) -> Result<Self> {
        let parse = |mut bytes: Bytes| {
            let event_bytes = bytes.take_words(3)?.words().last()?;
            let (events, data) = (Section::parse(&mut bytes)?, Section::parse(&mut bytes)?);
            Some(Self { event_bytes, events, data, features: bytes.words().nth(2)? })
        };
        let header = parse(Bytes(start)).context(DAMAGED)?;
        ensure!(header.event_bytes >= MIN_ATTRIBUTE_BYTES + Section::BYTES, DAMAGED);
        ensure!(header.data.offset >= Self::BYTES as u64, DAMAGED);
        ensure!(
            header.features & 1 << features::bit::FOLDER == 0,
            "it is part of a folder that perf record --threads wrote; record without that flag"
        );
        Ok(header)
    }

    /// None if perf was killed before it could say.
    pub fn data_end(&self) -> Option<u64> {
        (self.data.size != 0).then(|| self.data.offset.saturating_add(self.data.size))
    }

    pub fn read_events(&self, sections: &Sections, events: &mut Events) -> Result<()> {
        let table = sections.get(self.events).context(DAMAGED)?;
        let (mut table, mut id_bytes) = (Bytes(&table), 0);
        while let Some(attributes) = table.take(self.event_bytes - Section::BYTES) {
            let ids = Section::parse(&mut table).and_then(|ids| sections.get(ids)).context(DAMAGED)?;
            id_bytes += ids.len() as u64;
            limits::check_record(id_bytes)?;
            events.add(attributes.0, Bytes(&ids))?;
        }
        Ok(())
    }

    /// A table follows the records, with a section for each bit that is set. None if any is cut off or malformed.
    pub fn read_features(
        &self,
        sections: &Sections,
        features: &mut Features,
        events: &mut Events,
    ) -> Option<()> {
        let size = u64::from(self.features.count_ones()) * Section::BYTES;
        let table = sections.get(Section { offset: self.data_end()?, size })?;
        let mut table = Bytes(&table);
        for feature in (0..64).filter(|bit| self.features & 1 << bit != 0) {
            let section = Section::parse(&mut table)?;
            if features::USED.contains(&feature) {
                features.add(feature, Bytes(&sections.get(section)?), events)?;
            }
        }
        Some(())
    }
}
