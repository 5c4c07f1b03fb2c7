//! A recording's words, as locations with names and samples with labels.

use super::contain::contained;
use super::files::{Files, undeleted};
use super::native::{self, Answer};
use super::{generated, kernel};
use crate::base::os::memory;
use crate::sampler::jit::perf_map;
use crate::sampler::modules;
use crate::sampler::modules::maps_text::{self, Entry};
use crate::sampler::names::{NameId, StringId};
use crate::sampler::output::Whose;
use crate::sampler::output::proto::fields::{FIXED_STRINGS, Fixed};
use crate::sampler::run::Weight;
use crate::sampler::unwind::marker;
use crate::session::taps::Recording;
use crate::shared::ranges::Ranges;
use crate::shared::{demangle, kallsyms};
use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::BufReader;
use std::rc::Rc;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Function {
    pub name: Rc<str>,
    /// The linker's name.
    pub symbol: Option<Rc<str>>,
    pub file: &'static [u8],
}

pub struct Location {
    /// An index.
    pub mapping: Option<usize>,
    /// Within the instruction, or 0 for a frame that came with its name.
    pub address: u64,
    /// None until it has been named.
    function: Option<Function>,
    pub line: u32,
    /// Of the perf map, for generated code.
    stamp: u64,
}

pub struct Sample<'a> {
    /// Indices of locations, leaf first.
    pub stack: Vec<u32>,
    pub weight: Weight,
    pub whose: Whose,
    pub thread_name: Cow<'a, str>,
}

pub struct Named<'a> {
    /// The program comes first.
    pub mappings: Vec<Entry<'static>>,
    pub locations: Vec<Location>,
    pub samples: Vec<Sample<'a>>,
    pub program_name: Cow<'static, str>,
}

pub fn fixed(text: Fixed) -> &'static str {
    FIXED_STRINGS[text as usize]
}

impl Function {
    fn called(name: impl Into<Rc<str>>) -> Self {
        Self { name: name.into(), symbol: None, file: b"" }
    }
}

impl<'a> Named<'a> {
    pub fn of(recording: &'a Recording) -> Self {
        let (text, mut offset) = (maps_text::text(), 0);
        let entries = std::iter::from_fn(|| {
            maps_text::entry_at(text, offset).map(|(entry, end)| (offset = end, entry).1)
        });
        let program_name = crate::session::prepare().map_or(&[][..], |host| host.program_name);
        let mut named = Self {
            mappings: entries.filter(|entry| entry.end != 0).collect(),
            locations: Vec::new(),
            samples: Vec::new(),
            program_name: String::from_utf8_lossy(program_name),
        };
        named.add_samples(recording);
        named.name_locations(recording.started_ns);
        named
    }

    fn add_samples(&mut self, recording: &'a Recording) {
        let ranges = Ranges::new(
            self.mappings.iter().enumerate().map(|(index, entry)| (entry.start..entry.end, index)),
        );
        let mut ids = HashMap::new();
        let mut id_of = |frame: u64, is_leaf: bool, stamp: u64| {
            let is_named = NameId::of_frame(frame).is_some() || marker_name(frame).is_some();
            // A return address is past the call.
            let address = frame.wrapping_sub((!is_leaf && !is_named).into());
            let mapping = ranges.get(address).map(|(_, index)| index).filter(|_| !is_named);
            let stamp = if mapping.is_none() && !is_named { stamp } else { 0 };
            *ids.entry((address, stamp)).or_insert_with(|| {
                let (function, line) = is_named.then(|| given_name(frame)).unzip();
                let address = if is_named { 0 } else { address };
                self.locations.push(Location { mapping, address, function, line: line.unwrap_or(0), stamp });
                self.locations.len() as u32 - 1
            })
        };
        for (trace, &weight) in &recording.traces {
            let Some((frames, [whose, name @ ..])) = trace.split_last_chunk::<3>() else { continue };
            let (frames, stamp) = match frames {
                [frames @ .., stamp] if perf_map::is_stamp(*stamp) => (frames, *stamp),
                frames => (frames, 0),
            };
            let stack =
                frames.iter().enumerate().map(|(depth, &frame)| id_of(frame, depth == 0, stamp)).collect();
            self.samples.push(Sample {
                stack,
                weight,
                whose: Whose::of_word(*whose),
                thread_name: thread_name(name),
            });
        }
        if recording.lost_samples != 0 {
            let (stack, weight) = (
                vec![id_of(marker::lost_samples(), true, 0)],
                recording.shape.weight_of(recording.lost_samples),
            );
            self.samples.push(Sample { stack, weight, whose: Whose::of_word(0), thread_name: "".into() });
        }
    }

    fn name_locations(&mut self, started_ns: u64) {
        let mut by_mapping = BTreeMap::<_, Vec<&mut Location>>::new();
        for location in self.locations.iter_mut().filter(|location| location.function.is_none()) {
            by_mapping.entry(location.mapping).or_default().push(location);
        }
        for (mapping, mut locations) in by_mapping {
            locations.sort_unstable_by_key(|location| location.address);
            contained(|| match mapping.map(|index| &self.mappings[index]) {
                None => name_generated(&mut locations, started_ns),
                Some(entry) if entry.path == kallsyms::PATH.as_bytes() => name_kernel(&mut locations),
                Some(entry) => name_native(&mut locations, entry),
            });
        }
    }

    /// With no name, a location is `library+0xOFFSET`, or its bare address.
    pub fn function(&self, location: &Location) -> Function {
        location.function.clone().unwrap_or_else(|| {
            match location.mapping.map(|index| &self.mappings[index]) {
                Some(entry) => {
                    within(entry, (location.address - entry.start).wrapping_add(entry.file_offset))
                }
                None => Function::called(format!("{:#x}", location.address)),
            }
        })
    }
}

fn within(entry: &Entry, start: u64) -> Function {
    Function::called(format!(
        "{}+{start:#x}",
        undeleted(entry.path).file_name().unwrap_or_default().display()
    ))
}

fn marker_name(frame: u64) -> Option<Fixed> {
    let markers = [
        (marker::cut_stack(), Fixed::CutStack),
        (marker::guessed_callers(), Fixed::GuessedCallers),
        (marker::lost_samples(), Fixed::LostSamples),
    ];
    markers.into_iter().find(|&(address, _)| address == frame).map(|(_, name)| name)
}

/// With its line.
fn given_name(frame: u64) -> (Function, u32) {
    let Some(name) = NameId::of_frame(frame).and_then(NameId::get) else {
        return (Function::called(fixed(marker_name(frame).unwrap_or(Fixed::UnnamedFrame))), 0);
    };
    let function = Function::called(String::from_utf8_lossy(name.function.bytes()));
    (Function { file: name.file.map_or(b"", StringId::bytes), ..function }, name.line)
}

fn thread_name(words: &[u64; 2]) -> Cow<'_, str> {
    let bytes = match words {
        [0, frame] => NameId::of_frame(*frame).and_then(NameId::get).map(|name| name.function.bytes()),
        _ => memory::as_bytes(words).split(|&byte| byte == 0).next(),
    };
    String::from_utf8_lossy(bytes.unwrap_or_default())
}

fn name_generated(locations: &mut [&mut Location], started_ns: u64) -> Option<()> {
    let asked: Vec<_> = locations.iter().map(|location| (location.stamp, location.address)).collect();
    for (index, name) in generated::names(&asked, started_ns)? {
        locations[index].function = Some(Function::called(name));
    }
    Some(())
}

fn name_kernel(locations: &mut [&mut Location]) -> Option<()> {
    let sampled: Vec<u64> = locations.iter().map(|location| location.address).collect();
    let symbols = kernel::names(BufReader::new(File::open("/proc/kallsyms").ok()?), &sampled);
    for (location, symbol) in locations.iter_mut().zip(symbols) {
        let function = |symbol: Rc<str>| Function {
            name: demangle::function_name(&symbol).into(),
            symbol: Some(symbol),
            file: b"",
        };
        location.function = symbol.map(function);
    }
    Some(())
}

fn name_native(locations: &mut [&mut Location], entry: &Entry) -> Option<()> {
    let mut all = (1..).map_while(modules::by_id);
    let module = all.find(|module| module.range.contains(&entry.start.wrapping_sub(module.alias)))?;
    let files = Files::find(entry.path, str::from_utf8(entry.build_id).ok()?, entry.start - module.alias);
    let (loaded_at, linked_at) = (module.range.start + module.alias, files.both().next()?.first_address()?);
    let sampled = locations.iter().map(|location| linked_at.checked_add(location.address - loaded_at));
    let answers = native::answers(&files, &sampled.collect::<Option<Vec<u64>>>()?);
    for (location, answer) in locations.iter_mut().zip(answers) {
        location.function = Some(match answer {
            Answer::Named { name, symbol } => Function { name, symbol: Some(symbol), file: b"" },
            Answer::Start(start) => within(entry, start),
        });
    }
    Some(())
}
