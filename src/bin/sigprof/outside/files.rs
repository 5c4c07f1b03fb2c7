//! Holds mapped files open, so that they can be read after they are deleted or their mount namespace is gone.

use super::procfs;
use crate::base::jitdump;
use crate::profile::{Mapping, Profile};
use crate::symbols::elf::Store;
use crate::symbols::{self, VDSO};
use foldhash::HashMap;
use std::fs::{self, File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

/// Of a deleted file that is copied from a process's memory.
const MAX_COPIED_BYTES: u64 = 1 << 30;

#[derive(Default)]
pub struct Files {
    /// By path and build id. The last of each is the latest.
    held: HashMap<(PathBuf, String), Vec<File>>,
}

impl Files {
    /// Returns a path that opens the mapping's file, and fills in its build id. `inode` is given if it is known.
    pub fn hold(&mut self, pid: u32, mapping: &mut Mapping, inode: Option<u64>) -> Option<PathBuf> {
        if mapping.path == Path::new(VDSO) {
            mapping.build_id = symbols::vdso_build_id();
        }
        mapping.path.is_absolute().then_some(())?;
        let key = |mapping: &Mapping| (mapping.path.clone(), mapping.build_id.clone());
        if let Some(file) = self.held.get(&key(mapping)).filter(|_| !mapping.build_id.is_empty()) {
            return file.last().map(path_of);
        }
        mapping.path.as_os_str().as_encoded_bytes().strip_prefix(b"//anon").is_none().then_some(())?;
        let (file, build_id) = find(procfs::live_thread(pid), mapping, inode)?;
        mapping.build_id = build_id;
        let versions = self.held.entry(key(mapping)).or_default();
        if versions.last().is_none_or(|last| mapping.build_id.is_empty() && !is_same(last, file.metadata())) {
            versions.push(file);
        }
        versions.last().map(path_of)
    }

    /// As `symbols::add_names_until`, but a file that is not at its path is read through our descriptor.
    pub fn add_names_until(&self, profile: &mut Profile, is_interrupted: &mut dyn FnMut() -> bool) {
        let (mut links, mut moved) = (None, Vec::new());
        for (index, mapping) in profile.mappings.iter_mut().enumerate() {
            let file =
                self.held.get(&(mapping.path.clone(), mapping.build_id.clone())).and_then(|all| all.last());
            let Some(file) = file.filter(|file| !is_same(file, fs::metadata(&mapping.path))) else {
                continue;
            };
            // Code with no symbol is named after its file, so the link keeps that name.
            let mut link = || {
                let folder =
                    links.get_or_insert_with(tempfile::tempdir).as_ref().ok()?.path().join(index.to_string());
                let link = folder.join(mapping.path.file_name()?);
                fs::create_dir(folder).and_then(|()| symlink(path_of(file), &link)).ok().map(|()| link)
            };
            let readable = link().unwrap_or_else(|| path_of(file));
            moved.push((index, std::mem::replace(&mut mapping.path, readable)));
        }
        symbols::add_names_until(profile, is_interrupted);
        moved.into_iter().for_each(|(index, path)| profile.mappings[index].path = path);
    }
}

fn path_of(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}

fn is_same(file: &File, other: std::io::Result<Metadata>) -> bool {
    let identity = |status: Metadata| (status.dev(), status.ino());
    file.metadata().ok().map(identity).is_some_and(|own| Some(own) == other.ok().map(identity))
}

/// Returns its build id too.
fn find(tid: u32, mapping: &Mapping, inode: Option<u64>) -> Option<(File, String)> {
    let process = PathBuf::from(format!("/proc/{tid}"));
    let program =
        Some(process.join("exe")).filter(|link| fs::read_link(link).is_ok_and(|to| to == mapping.path));
    // Only a privileged user may follow this link, and it may be to a later mapping.
    let exact = Some(process.join(format!("map_files/{:x}-{:x}", mapping.start, mapping.end)))
        .filter(|link| fs::read_link(link).is_ok_and(|to| to == mapping.path));
    let in_its_root = process.join("root").join(mapping.path.strip_prefix("/").ok()?);
    let paths = [program, exact, Some(in_its_root), Some(mapping.path.clone())];
    let mut files: Vec<File> = paths.iter().flatten().filter_map(|path| open(path)).collect();
    // A mismatch proves nothing, because an overlay has inode numbers of its own.
    files.sort_by_key(|file| inode.is_some() && file.metadata().ok().map(|status| status.ino()) != inode);
    if jitdump::pid_in(mapping.path.as_os_str().as_encoded_bytes()).is_some() {
        return Some((files.into_iter().next()?, String::new()));
    }
    let checked = |file: File| {
        let build_id = Store::default().open(&path_of(&file)).ok()?.build_id;
        // The kernel keeps only the first 20 bytes of an id.
        build_id.starts_with(&mapping.build_id).then_some((file, build_id))
    };
    files.into_iter().find_map(checked).or_else(|| checked(copy_from_memory(tid, mapping)?))
}

/// Merely opening a device can act on it.
fn open(path: &Path) -> Option<File> {
    path.is_file().then_some(())?;
    File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path).ok()
}

/// The loaded parts of a deleted library hold its unwind tables, its build id and its exported names.
fn copy_from_memory(tid: u32, mapping: &Mapping) -> Option<File> {
    let mut areas = procfs::areas(tid);
    let inode = areas.iter().find(|area| area.mapping.start == mapping.start)?.inode;
    areas.retain(|area| area.inode == inode && area.mapping.path == mapping.path);
    let length = |part: &Mapping| part.end - part.start;
    (areas.iter().map(|area| length(&area.mapping)).sum::<u64>() <= MAX_COPIED_BYTES).then_some(())?;
    let (memory, copy) = (File::open(format!("/proc/{tid}/mem")).ok()?, tempfile::tempfile().ok()?);
    // Segments can share a page of the file, and the earlier ones have not been relocated.
    for procfs::Area { mapping: part, .. } in areas.iter().rev() {
        let mut bytes = vec![0; length(part) as usize];
        if memory.read_exact_at(&mut bytes, part.start).is_ok() {
            copy.write_all_at(&bytes, part.file_offset).ok()?;
        }
    }
    Some(copy)
}
