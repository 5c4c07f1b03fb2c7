//! Finds a function or a variable in what is loaded: in the program, then among the exports, then in the libraries.

use crate::elf::Elf;
use crate::error::{Error, Quoted};
use crate::event::Symbol;
use crate::event::names::{Match, Wanted, did_you_mean, nearest, spellings};
use crate::event::table::EVENTS;
use crate::loader;
use object::elf::{STT_FUNC, STT_OBJECT};
use std::collections::BTreeMap;
use std::ffi::{CStr, CString, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::NonNull;

const LISTED_CANDIDATES: usize = 4;

/// A file, and how far it was moved.
struct Loaded(PathBuf, u64);

/// A C++ name may have its parameters, and must if it is overloaded.
pub fn find(name: &str) -> Result<Symbol, Error> {
    let loaded = loaded_files();
    let (program, libraries) = loaded.split_at(loaded.len().min(1));
    let mut found = matches_in(program, name);
    if found.is_empty() {
        if let Some(symbol) = exported(name) {
            return Ok(symbol);
        }
        found = matches_in(libraries, name);
    }
    match &found[..] {
        [(symbol, _)] => Ok(*symbol),
        [] => Err(unknown(name, program)),
        _ => {
            let listed: Vec<_> = found
                .iter()
                .take(LISTED_CANDIDATES)
                .map(|(_, name)| Quoted(name.as_bytes()).to_string())
                .collect();
            let (name, count, listed) = (Quoted(name.as_bytes()), found.len(), listed.join(", "));
            Err(Error::new(
                libc::ENOTUNIQ,
                format!(
                    "{name} could be {count} symbols, such as {listed}; give a full name, or mem:0xADDRESS:x"
                ),
            ))
        }
    }
}

fn unknown(name: &str, program: &[Loaded]) -> Error {
    let mut symbols = Vec::new();
    program
        .iter()
        .for_each(|file| _ = file.each_symbol(|symbol, _| symbols.push(spellings(symbol).swap_remove(0))));
    let events = EVENTS.iter().map(|row| -> &str { row.name });
    let suggestion = did_you_mean(nearest(name, events.chain(symbols.iter().map(String::as_str))));
    // No other program will have a symbol that is spelt like an event.
    let could_be_symbol = !name.contains('-') || name.contains(['<', '(', ':']) || name.contains("operator");
    Error::new(
        if could_be_symbol { libc::ENOENT } else { libc::EINVAL },
        format!(
            "{} is no event, and no symbol in the program or its libraries;{suggestion} `sigprof events` lists the events, and a stripped or inlined function has no symbol",
            Quoted(name.as_bytes())
        ),
    )
}

fn loaded_files() -> Vec<Loaded> {
    let file = |object: loader::Loaded| {
        let name = if object.is_program() { c"/proc/thread-self/exe" } else { &object.name };
        Loaded(OsStr::from_bytes(name.to_bytes()).into(), object.bias as u64)
    };
    loader::list().into_iter().map(file).collect()
}

/// The loader knows which of several definitions is used, and which variant suits this CPU.
fn exported(name: &str) -> Option<Symbol> {
    let name = CString::new(name).ok()?;
    let symbol = |(address, size, is_data)| Symbol { address: address as u64, size, is_data };
    // A program that takes a function's address exports its own stub for it, which libraries do not call.
    look_up(&name).or_else(|| loader::library_definition(&name).map(symbol))
}

/// None for a stub.
fn look_up(name: &CStr) -> Option<Symbol> {
    const RTLD_DL_SYMENT: i32 = 1;
    // SAFETY: `dladdr1` fills `info`, and points `entry` at a symbol or nothing.
    unsafe {
        let address = NonNull::new(loader::global_symbol(name))?.as_ptr();
        let (mut info, mut entry) = (std::mem::zeroed::<libc::Dl_info>(), std::ptr::null_mut());
        (libc::dladdr1(address, &mut info, &mut entry, RTLD_DL_SYMENT) != 0).then_some(())?;
        let entry = entry.cast::<libc::Elf64_Sym>().as_ref();
        let is_data = entry.is_some_and(|entry| entry.st_info & 0xf == 1);
        let symbol =
            Symbol { address: address as u64, size: entry.map_or(0, |entry| entry.st_size), is_data };
        entry.is_none_or(|entry| entry.st_shndx != 0).then_some(symbol)
    }
}

/// Each address once, with its fullest name. The compiler's copies of a function count only if it is gone itself.
fn matches_in(files: &[Loaded], name: &str) -> Vec<(Symbol, String)> {
    let wanted = Wanted::new(name);
    let (mut originals, mut copies) = (BTreeMap::new(), BTreeMap::new());
    for file in files {
        file.each_symbol(|whole, symbol| {
            if let Some(Match { fullest_name, is_copy }) = wanted.compare(whole) {
                let list = if is_copy { &mut copies } else { &mut originals };
                list.insert(symbol.address, (symbol, fullest_name));
            }
        });
    }
    if originals.is_empty() { copies } else { originals }.into_values().collect()
}

impl Loaded {
    /// None if the file cannot be read.
    fn each_symbol(&self, mut visit: impl FnMut(&str, Symbol)) -> Option<()> {
        let file = Elf::open(&self.0)?;
        for table in file.symbol_tables() {
            let mut names = file.all_names_of(&table);
            file.each_symbol(&table, |entry| {
                if matches!(entry.kind, STT_FUNC | STT_OBJECT)
                    && let Some(name) =
                        names.get(entry.name).and_then(|name| name.split(|&byte| byte == b'@').next())
                {
                    let address = entry.address.wrapping_add(self.1);
                    let symbol = Symbol { address, size: entry.size, is_data: entry.kind == STT_OBJECT };
                    visit(&String::from_utf8_lossy(name), symbol);
                }
            });
        }
        Some(())
    }
}
