//! Names the functions of a WebAssembly guest, whose addresses are offsets in its file.

use super::dwarf::Frame;
use super::elf::Store;
use super::functions::Functions;
use super::module::{Answer, Request, SampledAddress};
use crate::base::wasm_id::{MAGIC, WasmId};
use anyhow::{Context, Result, bail, ensure};
use std::collections::BTreeMap;
use wasmparser::{BinaryReader, ExternalKind, KnownCustom, Name, Parser, Payload, TypeRef};

const HEADER_BYTES: usize = 8;
/// The sections of a component that hold a whole module, and a whole component.
const NESTING_SECTIONS: [u8; 2] = [1, 4];

/// A function that has samples.
struct Body<'a> {
    /// After its size, where disassemblers say that it begins.
    start: u64,
    end: u64,
    name: Option<&'a str>,
}

/// None if the file is not WebAssembly, and was not meant to be.
pub fn answer(request: &Request) -> Option<Answer> {
    let store = Store::default();
    let file = match store.map(&request.path, MAGIC) {
        Ok(None) if is_meant_to_be_wasm(request) => None,
        found => Some(found.ok()??),
    };
    let mut sampled: Vec<u64> = request.addresses.iter().map(SampledAddress::file_offset).collect();
    sampled.sort_unstable();
    let (path, has_id) = (request.path.display(), !request.build_id.is_empty());
    let bodies = file.context("it is not a WebAssembly file").and_then(|file| {
        let is_same = || WasmId::default().add(file).text().as_bytes() == request.build_id.as_bytes();
        ensure!(!has_id || is_same(), "it has changed since the profile was made");
        bodies(file, &sampled)
    });
    let (bodies, warnings) = match bodies {
        Ok(bodies) if has_id => (bodies, Vec::new()),
        Ok(bodies) => {
            let doubt =
                format!("the profile has no checksum of {path}, so its names are wrong if it was rebuilt");
            (bodies, vec![doubt])
        }
        Err(error) => (Vec::new(), vec![format!("no names for {path}: {error:#}")]),
    };

    let mut functions = Functions::new(request.name(), false);
    let mut line = |name: Option<&str>, start| {
        functions
            .line(Frame { symbol: name.map(|name| without_hash(name).into()), ..Frame::default() }, start)
    };
    let named: Vec<_> = bodies.iter().map(|body| line(body.name, body.start)).collect();
    let lines = request.addresses.iter().map(SampledAddress::file_offset).map(|offset| {
        let known = named.get(bodies.partition_point(|body| body.end <= offset));
        vec![known.copied().unwrap_or_else(|| line(None, offset))]
    });
    Some(Answer { lines: lines.collect(), functions: functions.into_list(), warnings })
}

/// No native file is mapped at 0.
fn is_meant_to_be_wasm(request: &Request) -> bool {
    request.path.extension().is_some_and(|extension| extension == "wasm")
        && request.addresses.iter().all(|sampled| sampled.mapping.start == 0)
}

/// The functions that hold the sorted offsets, in the order of the file.
fn bodies<'a>(file: &'a [u8], sampled: &[u64]) -> Result<Vec<Body<'a>>> {
    let (mut bodies, mut placed) = (Vec::new(), 0);
    let mut add = |start, module| -> Result<()> {
        placed += read_module(start, module, sampled, &mut bodies)?;
        Ok(())
    };
    for_each_module(file, &mut add).context("it is cut off or damaged")?;
    ensure!(placed == sampled.len(), "it has no code where it was sampled, so it has changed");
    bodies.sort_unstable_by_key(|body| body.start);
    Ok(bodies)
}

/// wasmparser reads components only together with its validator, which is most of its size.
fn for_each_module<'a>(file: &'a [u8], visit: &mut impl FnMut(u64, &'a [u8]) -> Result<()>) -> Result<()> {
    let mut pending = vec![(0, file)];
    while let Some((start, bytes)) = pending.pop() {
        if Parser::is_core_wasm(bytes) {
            visit(start, bytes)?;
            continue;
        } else if !Parser::is_component(bytes) {
            bail!("no known header at offset {start:#x}");
        }
        let mut sections = BinaryReader::new(bytes, start);
        sections.read_bytes(HEADER_BYTES)?;
        while !sections.eof() {
            let (id, size) = (sections.read_u8()?, sections.read_var_u32()?);
            let section = (sections.original_position(), sections.read_bytes(size as usize)?);
            pending.extend(NESTING_SECTIONS.contains(&id).then_some(section));
        }
    }
    Ok(())
}

/// Returns how many of the offsets are in its functions.
fn read_module<'a>(
    start: u64,
    module: &'a [u8],
    sampled: &[u64],
    bodies: &mut Vec<Body<'a>>,
) -> Result<usize> {
    let count_below = |end| sampled.partition_point(|&offset| offset < end);
    // Imported functions take the first indices.
    let (mut by_index, mut next_index, mut placed) = (BTreeMap::new(), 0u64, 0);
    let (mut previous_end, mut exports, mut name_sections) = (0, None, Vec::new());
    for payload in Parser::new(start).parse_all(module) {
        match payload? {
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    next_index += u64::from(matches!(import?.ty, TypeRef::Func(_) | TypeRef::FuncExact(_)));
                }
            }
            Payload::ExportSection(section) => exports = Some(section),
            Payload::CodeSectionStart { unchecked_range, size, .. } => {
                previous_end = unchecked_range.end - u64::from(size);
            }
            Payload::CodeSectionEntry(body) => {
                let range = body.range();
                // Some engines place a function's entry at its size.
                let held = count_below(range.end) - count_below(previous_end);
                if held > 0 {
                    by_index.insert(next_index, Body { start: range.start, end: range.end, name: None });
                }
                (previous_end, next_index, placed) = (range.end, next_index + 1, placed + held);
            }
            Payload::CustomSection(section) => {
                if let KnownCustom::Name(names) = section.as_known() {
                    name_sections.push(names);
                }
            }
            _ => {}
        }
    }

    let mut offer = |index: u32, name: &'a str| {
        if let Some(body) = by_index.get_mut(&index.into()).filter(|_| !name.is_empty()) {
            body.name.get_or_insert(name);
        }
    };
    // Its own iterators refuse what is out of order, which does no harm here.
    for subsection in name_sections.into_iter().flat_map(|names| names.sections) {
        if let Name::Function(map) = subsection? {
            for entry in map.names {
                entry.map(|entry| offer(entry.index, entry.name))?;
            }
        }
    }
    for export in exports.into_iter().flatten() {
        let export = export?;
        if export.kind == ExternalKind::Func {
            offer(export.index, export.name);
        }
    }
    bodies.extend(by_index.into_values());
    Ok(placed)
}

/// wasm-bindgen demangles Rust's names, but keeps their hashes.
fn without_hash(name: &str) -> &str {
    let is_hash = |text: &str| text.len() == 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.rsplit_once("::h").filter(|(_, hash)| is_hash(hash)).map_or(name, |(path, _)| path)
}
