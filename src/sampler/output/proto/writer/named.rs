//! The locations and functions of named frames.
//!
//! A location's line is a cell. If the name is not defined yet, it leads to a stand-in, and is updated
//! once the real function is in the file.

use super::Writer;
use crate::base::pprof::{FIXED_STRINGS, Fixed, ID, function, location, profile};
use crate::sampler::names::{Name, NameId, StringId};
use crate::sampler::output::proto::chunk::{LINE_CELL_BYTES, line_cell};
use core::sync::atomic::Ordering::Relaxed;

/// The functions of markers have the ids of their strings.
const LAST_FIXED_FUNCTION: u64 = FIXED_STRINGS.len() as u64;
/// How many cells are updated after one chunk of functions.
const UPDATES_PER_CHUNK: usize = 64;

impl Writer<'_> {
    #[cold]
    pub(super) fn named_location_id(&mut self, name: NameId) -> u64 {
        self.names.note(name).unwrap_or_else(|| {
            let defined = name.get();
            let cell = defined.map_or(line_cell(Fixed::UnnamedFrame as u64, 0), |name| self.cell_of(name));
            let (id, mut in_chunk) = (self.counts.locations + 1, 0);
            self.room_for(0).message::<1>(profile::LOCATION, |chunk| {
                chunk.number(ID, id);
                chunk.begin_delimited(location::LINE, LINE_CELL_BYTES);
                in_chunk = chunk.len();
                chunk.raw(&cell);
            });
            self.counts.locations = id;
            self.names.add(name, id);
            let offset =
                if defined.is_some() { 0 } else { *self.length + (self.head_bytes() + in_chunk) as u64 };
            self.name_cells.reach(name.index()).inspect(|cell| cell.store(offset, Relaxed));
            id
        })
    }

    /// Writes the chunk, and then the names that have been defined since their locations were written.
    pub(super) fn write_with_names(&mut self) {
        self.write_chunk();
        let mut ready = self.names.ready();
        while !ready.is_empty() && self.error.is_none() {
            let mut updates = [(0, [0; LINE_CELL_BYTES]); UPDATES_PER_CHUNK];
            let count = ready.len().min(UPDATES_PER_CHUNK);
            for (update, place) in updates.iter_mut().zip(ready.by_ref().take(count)) {
                if let Some((id, name)) = self.names.name_at(place)
                    && let Some(offset @ 1..) = self.name_cells.get(id.index()).map(|cell| cell.load(Relaxed))
                {
                    *update = (offset, self.cell_of(name));
                }
            }
            self.write_chunk();
            for (offset, cell) in updates.iter().filter(|(offset, _)| *offset != 0) {
                self.error = self.error.or_else(|| self.sink.write_at(cell, *offset).err());
            }
            if self.error.is_none() {
                self.names.settle(count);
            }
        }
    }

    /// Call it once the counts are those of the file again.
    pub(super) fn forget_unwritten_names(&mut self) {
        let counts = self.counts;
        self.scratch.name_strings.forget_above(counts.strings.saturating_sub(1));
        self.scratch.functions.forget_above(LAST_FIXED_FUNCTION + counts.functions);
        self.names.forget(|location| location > counts.locations);
    }

    pub(super) fn name_string_index(&mut self, text: StringId) -> u64 {
        let key = [text.number().into()];
        self.scratch.name_strings.get(key).unwrap_or_else(|| {
            let index = self.add_string(text.bytes(), true);
            self.scratch.name_strings.put(key, index);
            index
        })
    }

    fn cell_of(&mut self, name: Name) -> [u8; LINE_CELL_BYTES] {
        let key =
            [u64::from(name.function.number()) << 32 | u64::from(name.file.map_or(0, StringId::number))];
        let id = self.scratch.functions.get(key).unwrap_or_else(|| {
            let id = LAST_FIXED_FUNCTION + self.counts.functions + 1;
            let fields = [
                (ID, id),
                (function::NAME, self.name_string_index(name.function)),
                (function::FILE, name.file.map_or(Fixed::Empty as u64, |file| self.name_string_index(file))),
            ];
            self.room_for(0).numbers(profile::FUNCTION, &fields);
            self.counts.functions += 1;
            self.scratch.functions.put(key, id);
            id
        });
        line_cell(id, name.line)
    }
}
