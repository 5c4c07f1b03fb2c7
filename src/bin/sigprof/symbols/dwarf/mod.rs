//! Source lines and inlined calls. A compilation unit's functions and lines are read when an address needs them.

mod reader;
mod scopes;
mod sections;
mod split;

use super::elf::{Elf, MAX_STRING_BYTES, Store};
use super::sources::{Found, Sources};
use addr2line::gimli::{self, Reader as _};
use addr2line::{Context, LookupContinuation, LookupResult};
use anyhow::Result;
use reader::Reader;
use scopes::Scopes;
use split::SplitUnits;

/// Past this, the innermost calls count as part of their caller.
const MAX_INLINED_FRAMES: usize = 256;

#[derive(Default)]
pub struct Frame {
    pub symbol: Option<String>,
    pub file: String,
    pub line: u32,
}

pub struct DebugInfo<'a> {
    file: &'a Elf<'a>,
    context: Context<Reader<'a>>,
    split_units: SplitUnits<'a>,
    scopes: Scopes<'a>,
    first_error: Option<gimli::Error>,
}

impl<'a> DebugInfo<'a> {
    pub fn open(
        store: &'a Store,
        found: &'a Found<'a>,
        sources: &Sources,
        warnings: &mut Vec<String>,
    ) -> Option<Self> {
        let file = [&found.debug, &found.binary].into_iter().flatten().find(|file| file.has_dwarf())?;
        let supplement = sources.supplement(store, file, warnings);
        let context = || -> Result<_> {
            let mut dwarf = sections::load(store, file)?;
            if let Some(supplement) = &supplement {
                dwarf.set_sup(sections::load(store, supplement)?);
            }
            Ok(Context::from_dwarf(dwarf)?)
        };
        let context =
            context().map_err(|error| warnings.push(damaged(file, format_args!("{error:#}")))).ok()?;
        let split_units = SplitUnits::new(store, found.binary.as_ref().unwrap_or(file));
        Some(Self { file, context, split_units, scopes: Scopes::default(), first_error: None })
    }

    /// Innermost first. Empty if the address is not described.
    pub fn frames(&mut self, address: u64) -> Vec<Frame> {
        self.try_frames(address).unwrap_or_else(|error| {
            self.first_error.get_or_insert(error);
            Vec::new()
        })
    }

    pub fn warning(&self) -> Option<String> {
        self.first_error.map(|error| damaged(self.file, error))
    }

    fn try_frames(&mut self, address: u64) -> gimli::Result<Vec<Frame>> {
        let mut lookup = self.context.find_frames(address);
        let mut found = loop {
            match lookup {
                LookupResult::Output(found) => break found?,
                LookupResult::Load { load, continuation } => {
                    lookup = continuation.resume(self.split_units.load(&load));
                }
            }
        };
        let mut frames = Vec::new();
        while let Some(frame) = found.next()? {
            let mut symbol = None;
            let function = frame.function.filter(|it| (1..MAX_STRING_BYTES).contains(&it.name.len()));
            if let Some(function) = function {
                let name = function.raw_name()?;
                let scope = frame.dw_die_offset.filter(|_| scopes::may_lack_scope(&name, function.language));
                let scope = scope.and_then(|entry| {
                    self.scopes.prefix(self.context.find_dwarf_and_unit(address).skip_all_loads()?, entry)
                });
                symbol = Some(scope.unwrap_or_default() + &name);
            }
            let (file, line) = frame.location.map_or((None, None), |location| (location.file, location.line));
            let file = file.filter(|file| file.len() <= libc::PATH_MAX as usize).unwrap_or_default().into();
            frames.push(Frame { symbol, file, line: line.unwrap_or(0) });
        }
        frames.drain(..frames.len().saturating_sub(MAX_INLINED_FRAMES));
        Ok(frames)
    }
}

fn damaged(file: &Elf, cause: impl std::fmt::Display) -> String {
    format!("lines from {} are missing: its debug information is damaged: {cause}", file.path.display())
}
