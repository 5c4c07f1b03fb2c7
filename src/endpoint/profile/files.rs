//! Finds the files that describe a module, and makes sure that they are of the build that ran.

use crate::elf::Elf;
use once_cell::race::OnceBox;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

const VDSO: &[u8] = b"[vdso]";
const SYSTEM_FOLDER: &str = "/usr/lib/debug";
const PROGRAM: &str = "/proc/thread-self/exe";
const DELETED: &[u8] = b" (deleted)";

static NAMED_FOLDERS: OnceBox<Vec<PathBuf>> = OnceBox::new();

/// Call it on the host's thread: a service thread would race with the host's `setenv`.
pub fn remember_debug_folders() {
    NAMED_FOLDERS.get_or_init(|| {
        // SAFETY: the call reads the auxiliary vector.
        let is_privileged = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
        let named = std::env::var_os("SIGPROF_DEBUG_DIRS").filter(|_| !is_privileged).unwrap_or_default();
        Box::new(
            std::env::split_paths(&named).filter_map(|folder| std::path::absolute(folder).ok()).collect(),
        )
    });
}

fn debug_folders() -> impl Iterator<Item = &'static Path> + Clone {
    NAMED_FOLDERS.get().into_iter().flatten().map(PathBuf::as_path).chain([Path::new(SYSTEM_FOLDER)])
}

#[derive(Default)]
pub struct Files {
    pub binary: Option<Elf>,
    pub debug: Option<Elf>,
    pub is_vdso: bool,
}

/// The path that a file had, before any deletion.
pub fn undeleted(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path.strip_suffix(DELETED).unwrap_or(path)))
}

impl Files {
    /// `build_id` is that of the code in memory, or empty. `address` is within that code.
    pub fn find(path: &[u8], build_id: &str, address: u64) -> Self {
        let (is_vdso, path) = (path == VDSO, undeleted(path));
        let binary = if is_vdso { Elf::vdso() } else { binary(path, build_id, address) };
        let debug = match &binary {
            Some(binary) if binary.has_full_table() => None,
            _ => by_build_id(build_id).or_else(|| by_debug_link(binary.as_ref()?, path, build_id)),
        };
        Self { binary, debug, is_vdso }
    }

    pub fn both(&self) -> impl Iterator<Item = &Elf> {
        self.binary.iter().chain(&self.debug)
    }
}

fn binary(path: &Path, build_id: &str, address: u64) -> Option<Elf> {
    let of_this_build = |path: &Path| Elf::open(path).filter(|file| file.build_id() == build_id);
    let as_mapped = || {
        let (range, shown) = mapping_at(address).filter(|(_, shown)| undeleted(shown) == path)?;
        if !shown.ends_with(DELETED) {
            return of_this_build(path);
        }
        let is_program = fs::read_link(PROGRAM).is_ok_and(|program| program.as_os_str().as_bytes() == shown);
        // Only a privileged process may open the second.
        let link = if is_program {
            PROGRAM.into()
        } else {
            format!("/proc/self/map_files/{:x}-{:x}", range.start, range.end)
        };
        of_this_build(link.as_ref())
    };
    // With no build id, only the kernel can say that the file at the path is still the one.
    if build_id.is_empty() { as_mapped() } else { of_this_build(path).or_else(as_mapped) }
}

/// Its range, and the path of its file as that is now.
fn mapping_at(address: u64) -> Option<(Range<u64>, Vec<u8>)> {
    let lines = BufReader::new(File::open("/proc/thread-self/maps").ok()?).split(b'\n');
    for line in lines.map_while(Result::ok) {
        let mut words = line.splitn(6, |&byte| byte == b' ');
        let (start, end) = str::from_utf8(words.next()?).ok()?.split_once('-')?;
        let range = u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?;
        if range.contains(&address) {
            return Some((range, words.nth(4)?.trim_ascii_start().into()));
        }
    }
    None
}

fn by_build_id(build_id: &str) -> Option<Elf> {
    let (first, rest) = build_id.split_at_checked(2)?;
    let files = debug_folders()
        .filter_map(|folder| Elf::open(&folder.join(format!(".build-id/{first}/{rest}.debug"))));
    files.filter(Elf::has_full_table).find(|file| file.build_id() == build_id)
}

fn by_debug_link(binary: &Elf, path: &Path, build_id: &str) -> Option<Elf> {
    let ((name, checksum), home) = (binary.debug_link()?, path.parent()?);
    let mirrored = home.strip_prefix("/").unwrap_or(home);
    let central = debug_folders().flat_map(|folder| [folder.join(mirrored), folder.into()]);
    let folders = [home.into(), home.join(".debug")].into_iter().chain(central);
    let files = folders.filter_map(|folder| Elf::open(&folder.join(&name)));
    files.filter(Elf::has_full_table).find(|file| match (build_id, &*file.build_id()) {
        ("", _) | (_, "") => file.checksum() == Some(checksum),
        (one, other) => one == other,
    })
}
