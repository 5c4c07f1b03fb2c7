//! The sections by which one file leads to another.

use super::Sources;
use crate::profile::debug_files::{Candidate, Link, SYSTEM_FOLDER};
use crate::symbols::elf::{Elf, Store, c_string, hex};
use addr2line::gimli::{Endianity, Reader};
use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const MAX_MINI_DEBUG_BYTES: u32 = 256 << 20;
/// The version, and whether this is the supplementary file.
const SUP_HEADER_BYTES: usize = 3;

impl Sources<'_> {
    /// The file into which dwz moved what `debug` shares with other files.
    pub fn supplement<'a>(
        &self,
        store: &'a Store,
        debug: &Elf<'a>,
        warnings: &mut Vec<String>,
    ) -> Option<Elf<'a>> {
        let (path, id) = gnu_supplement_link(debug).or_else(|| standard_supplement_link(debug))?;
        let below = path.strip_prefix(SYSTEM_FOLDER).ok();
        let moved = self.folders.0.iter().filter_map(|folder| Some(folder.join(below?)));
        let paths =
            [folder_of(debug).join(path)].into_iter().chain(moved).chain(self.folders.build_id_paths(&id));
        let is_it = |file: &Elf| {
            file.build_id == id || standard_supplement_link(file).is_some_and(|(_, own_id)| own_id == id)
        };
        let found = paths.filter_map(|path| store.open(&path).ok()).find(is_it);
        let found = found.or_else(|| self.servers_for(&id)?.fetch(store, &id, path, warnings));
        if found.is_none() {
            let (debug, path) = (debug.path.display(), path.display());
            warnings.push(format!("lines from {debug} may be missing: it needs {path}, of the same build"));
        }
        found
    }
}

/// A symbol table in an ELF file of its own, compressed with xz.
pub fn mini_debug_info<'a>(store: &'a Store, binary: &Elf<'a>) -> Option<Elf<'a>> {
    let (compressed, mut bytes) = (binary.section(".gnu_debugdata")?.data, Vec::new());
    let reader = lzma_rust2::XzReader::new_mem_limit(compressed, false, MAX_MINI_DEBUG_BYTES >> 10);
    reader.take(MAX_MINI_DEBUG_BYTES.into()).read_to_end(&mut bytes).ok()?;
    Elf::parse(&binary.path, store.keep(bytes)).ok()
}

pub fn debug_link(binary: &Elf) -> Option<Link> {
    let section = binary.section(".gnu_debuglink")?.data;
    Link::parse(section, binary.reader(section).endian().is_big_endian(), &folder_of(binary))
}

fn gnu_supplement_link<'a>(file: &Elf<'a>) -> Option<(&'a Path, String)> {
    let data = file.section(".gnu_debugaltlink")?.data;
    let path = c_string(data)?;
    Some((as_path(path), hex(&data[path.len() + 1..]))).filter(|(_, id)| !id.is_empty())
}

fn standard_supplement_link<'a>(file: &Elf<'a>) -> Option<(&'a Path, String)> {
    let mut reader = file.reader(file.section(".debug_sup")?.data.get(SUP_HEADER_BYTES..)?);
    let path = reader.read_null_terminated_slice().ok()?.slice();
    let length = reader.read_uleb128().ok().filter(|&length| length != 0)?;
    Some((as_path(path), hex(reader.split(length as usize).ok()?.slice())))
}

/// Entries of a build-id folder are often links, and paths are relative to the real file.
fn folder_of(file: &Elf) -> PathBuf {
    let path = file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
    path.parent().unwrap_or(&path).into()
}

fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

impl Candidate for Elf<'_> {
    fn build_id(&self) -> String {
        self.build_id.clone()
    }

    /// flate2's is many times faster than that of `base`, and a debug file can have gigabytes.
    fn checksum(&self) -> Option<u32> {
        let mut checksum = flate2::Crc::new();
        checksum.update(self.data);
        Some(checksum.sum())
    }
}
