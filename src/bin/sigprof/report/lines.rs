//! The hottest source lines.

use super::Table;
use super::columns::{Limit, Scale, write_left_out};
use super::source::Sources;
use super::tally::{Tally, Weights};
use crate::profile::{LocationId, NameId, Names, Profile};
use crate::terminal::printable;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// All of a function's code that has no line is one place, whose file is 0 and line 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Place {
    file: usize,
    line: u32,
    function: NameId,
}

pub struct Lines<'a> {
    profile: &'a Profile,
    scale: &'a Scale,
    names: Names,
    files: IndexSet<&'a str, RandomState>,
    places: IndexSet<Place, RandomState>,
    /// The places of each location, innermost first.
    of_location: Vec<Vec<u32>>,
    tally: Tally,
    sources: Sources<'a>,
    current_folder: PathBuf,
}

impl<'a> Lines<'a> {
    pub fn new(profile: &'a Profile, scale: &'a Scale) -> Self {
        let (names, mut files, mut places) =
            (Names::of(profile), IndexSet::from_iter([""]), IndexSet::default());
        let file_of: Vec<usize> =
            profile.functions.iter().map(|function| files.insert_full(&*function.file).0).collect();
        let places_of = |location: LocationId| {
            let mut lines = profile.locations[location as usize].lines.iter();
            let place = |function: NameId| {
                let known = lines.next().map(|line| (file_of[line.function as usize], line.number));
                let (file, line) = known.filter(|&(file, line)| file != 0 && line != 0).unwrap_or_default();
                places.insert_full(Place { file, line, function }).0 as u32
            };
            names.frames(&[location]).map(place).collect()
        };
        let of_location = (0..profile.locations.len() as LocationId).map(places_of).collect();
        let (tally, sources) = (Tally::new(places.len()), Sources::default());
        let current_folder = std::env::current_dir().unwrap_or_default();
        Self { profile, scale, names, files, places, of_location, tally, sources, current_folder }
    }

    fn describe(&mut self, Place { file, line, function }: Place) -> String {
        let (path, function) = (self.files[file], self.names.name(function));
        if line == 0 {
            return format!("(no line)  {function}");
        }
        let short = Path::new(path).strip_prefix(&self.current_folder).unwrap_or(Path::new(path));
        match self.sources.line(path, line) {
            Ok(text) => format!("{}:{line}  {function}  | {text}", short.display()),
            Err(reason) => format!("{}:{line}  {function}  ({reason})", short.display()),
        }
    }
}

impl Table for Lines<'_> {
    fn write(&mut self, samples: &[usize], limit: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        for sample in samples.iter().map(|&index| self.profile.samples.get(index)) {
            let places = sample.stack.iter().flat_map(|&location| &self.of_location[location as usize]);
            self.tally.add(places.copied(), self.scale.weight(sample));
        }
        let placed = self.tally.take().into_iter().map(|(id, weights)| (self.places[id as usize], weights));
        let mut rows: Vec<(Place, Weights)> = placed.collect();
        let has_lines = rows.iter().any(|(place, _)| place.line != 0);
        let rank = |&(place, weights): &(Place, Weights)| {
            (weights.hottest_first(), self.files[place.file], place.line, self.names.name(place.function))
        };
        let left_out = Limit::of(limit).keep_first(&mut rows, |a, b| rank(a).cmp(&rank(b)));

        writeln!(out, "{}line", self.scale.headings(["self", "total"]))?;
        for (place, Weights { own, total }) in rows {
            writeln!(out, "{}{}", self.scale.cells([own, total]), printable(&self.describe(place)))?;
        }
        write_left_out(left_out, "line", "lines", out)?;
        if !has_lines {
            writeln!(out, "(these samples have no line numbers; record a program that was built with -g)")?;
        }
        Ok(())
    }
}
