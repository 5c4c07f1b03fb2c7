//! Reads the program and section headers.

use super::{Elf, Section, Segment, c_string, hex};
use addr2line::gimli::RunTimeEndian;
use anyhow::{Context, Result, ensure};
use object::elf::{self, FileHeader32, FileHeader64};
use object::read::elf::{CompressionHeader, FileHeader, ProgramHeader, SectionHeader};
use object::{CompressedData, CompressionFormat, Endianness};
use std::path::Path;

/// Real files have about a dozen, and each lookup goes through them.
const MAX_SEGMENTS: usize = 256;
const MAX_BUILD_ID_BYTES: usize = 64;
const CLASS_OFFSET: usize = 4;

impl<'a> Elf<'a> {
    pub fn parse(path: &Path, data: &'a [u8]) -> Result<Self> {
        match data.get(CLASS_OFFSET) {
            Some(1) => parse::<FileHeader32<Endianness>>(path, data),
            _ => parse::<FileHeader64<Endianness>>(path, data),
        }
        .context("it is damaged")
    }
}

fn parse<'a, Header: FileHeader<Endian = Endianness>>(path: &Path, data: &'a [u8]) -> Result<Elf<'a>> {
    let header = Header::parse(data)?;
    let endian = header.endian()?;
    let segments = header.program_headers(endian, data)?;
    ensure!(segments.len() <= MAX_SEGMENTS, "it has over {MAX_SEGMENTS} segments");
    let sections = header.section_headers(endian, data).unwrap_or_default();
    let names = header.shstrndx(endian, data).ok().and_then(|index| sections.get(index as usize));
    let names = names.and_then(|names| names.data(endian, data).ok()).unwrap_or_default();

    let in_sections = sections.iter().filter_map(|section| section.notes(endian, data).ok()?);
    let in_segments = segments.iter().filter_map(|segment| segment.notes(endian, data).ok()?);
    let build_id = in_sections.take(MAX_SEGMENTS).chain(in_segments).find_map(|notes| {
        let mut notes = notes.map_while(Result::ok);
        notes.find(|note| note.name() == elf::ELF_NOTE_GNU && note.n_type(endian) == elf::NT_GNU_BUILD_ID)
    });
    let build_id = build_id.map(|note| note.desc()).filter(|id| id.len() <= MAX_BUILD_ID_BYTES);

    let segment = |segment: &Header::ProgramHeader| Segment {
        kind: segment.p_type(endian),
        is_code: segment.p_flags(endian).contains(elf::PF_X),
        address: segment.p_vaddr(endian).into(),
        memory_size: segment.p_memsz(endian).into(),
        file_offset: segment.p_offset(endian).into(),
        file_size: segment.p_filesz(endian).into(),
    };
    let section = |section: &Header::SectionHeader| Section {
        name: names.get(section.sh_name(endian) as usize..).and_then(c_string).unwrap_or_default(),
        kind: section.sh_type(endian),
        address: section.sh_addr(endian).into(),
        link: section.sh_link(endian),
        data: section.data(endian, data).unwrap_or_default(),
        compressed: compressed::<Header>(section, endian, data),
    };
    Ok(Elf {
        path: path.into(),
        data,
        endian: if header.is_big_endian() { RunTimeEndian::Big } else { RunTimeEndian::Little },
        is_64: header.is_type_64(),
        machine: header.e_machine(endian),
        build_id: build_id.map(hex).unwrap_or_default(),
        segments: segments.iter().map(segment).collect(),
        sections: sections.iter().map(section).collect(),
    })
}

fn compressed<'a, Header: FileHeader>(
    section: &Header::SectionHeader,
    endian: Header::Endian,
    data: &'a [u8],
) -> Option<CompressedData<'a>> {
    let (header, offset, size) = section.compression(endian, data).ok()??;
    let format = match header.ch_type(endian) {
        elf::ELFCOMPRESS_ZLIB => CompressionFormat::Zlib,
        elf::ELFCOMPRESS_ZSTD => CompressionFormat::Zstandard,
        _ => CompressionFormat::Unknown,
    };
    let data = data.get(offset as usize..)?.get(..size as usize)?;
    Some(CompressedData { format, data, uncompressed_size: header.ch_size(endian).into() })
}
