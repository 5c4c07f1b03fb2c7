//! Finds the units that `-gsplit-dwarf` left in `.dwo` files, or that were packed into a `.dwp` file.

use super::reader::Reader;
use super::sections::section;
use crate::symbols::elf::{Elf, Store};
use addr2line::SplitDwarfLoad;
use addr2line::gimli::{Dwarf, DwarfPackage};
use std::cell::OnceCell;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

pub struct SplitUnits<'a> {
    store: &'a Store,
    binary: &'a Elf<'a>,
    package: OnceCell<Option<DwarfPackage<Reader<'a>>>>,
}

impl<'a> SplitUnits<'a> {
    pub fn new(store: &'a Store, binary: &'a Elf<'a>) -> Self {
        Self { store, binary, package: OnceCell::new() }
    }

    #[expect(clippy::arc_with_non_send_sync, reason = "addr2line asks for an Arc")]
    pub fn load(&self, wanted: &SplitDwarfLoad<Reader<'a>>) -> Option<Arc<Dwarf<Reader<'a>>>> {
        let package = self.package.get_or_init(|| self.open_package()).as_ref();
        let packed = package.and_then(|package| package.find_cu(wanted.dwo_id, &wanted.parent).ok()?);
        Some(Arc::new(packed.or_else(|| self.open_unit(wanted))?))
    }

    fn open_package(&self) -> Option<DwarfPackage<Reader<'a>>> {
        let file = self.store.open(&self.binary.path.with_added_extension("dwp")).ok()?;
        DwarfPackage::load(|id| section(self.store, &file, id.dwo_name()), Reader::new(file.reader(&[]))).ok()
    }

    /// Where the compiler wrote it, or beside the binary.
    fn open_unit(&self, wanted: &SplitDwarfLoad<Reader<'a>>) -> Option<Dwarf<Reader<'a>>> {
        let as_path = |text: &Reader<'a>| Path::new(OsStr::from_bytes(text.slice()));
        let path = as_path(wanted.path.as_ref()?);
        let folder = wanted.comp_dir.as_ref().map_or(Path::new(""), as_path);
        [folder.join(path), self.binary.path.with_file_name(path.file_name()?)].iter().find_map(|path| {
            let file = self.store.open(path).ok()?;
            let mut dwarf = Dwarf::load(|id| section(self.store, &file, id.dwo_name())).ok()?;
            dwarf.make_dwo(&wanted.parent);
            let is_it = |header| dwarf.unit(header).is_ok_and(|unit| unit.dwo_id == Some(wanted.dwo_id));
            dwarf.units().map_while(Result::ok).any(is_it).then_some(dwarf)
        })
    }
}
