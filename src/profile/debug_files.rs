//! The search for a binary's separate debug file, by its build id or its `.gnu_debuglink`.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Lists further folders, as `PATH` does.
pub const FOLDERS_VARIABLE: &str = "SIGPROF_DEBUG_DIRS";
pub const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// An open ELF file. The endpoint reads one in pieces, and the program maps it.
pub trait Candidate {
    /// In hex, or empty.
    fn build_id(&self) -> String;
    /// The CRC-32 of the whole file, or None if that would cost too much.
    fn checksum(&self) -> Option<u32>;
}

/// What a binary's `.gnu_debuglink` says of its debug file.
pub struct Link {
    /// The binary's folder.
    home: PathBuf,
    name: PathBuf,
    checksum: u32,
}

impl Link {
    pub fn parse(section: &[u8], is_big_endian: bool, home: &Path) -> Option<Self> {
        let name = CStr::from_bytes_until_nul(section).ok()?.to_bytes();
        let word = *section.get((name.len() + 1).next_multiple_of(4)..)?.first_chunk()?;
        let checksum = if is_big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) };
        // A name with a folder could lead anywhere.
        let name = Path::new(OsStr::from_bytes(name)).file_name()?.into();
        Some(Self { home: home.into(), name, checksum })
    }
}

/// Each is laid out as the system's, which comes last.
pub struct Folders(pub Vec<PathBuf>);

impl Folders {
    /// `named` is the value of `FOLDERS_VARIABLE`. Relative paths are resolved now, since a host may change its folder.
    pub fn new(named: &OsStr) -> Self {
        let named = std::env::split_paths(named).filter_map(|folder| std::path::absolute(folder).ok());
        Self(named.chain([SYSTEM_FOLDER.into()]).collect())
    }

    /// The debug files of this build, best first. `build_id` may be empty. Files are opened only as they are taken.
    pub fn search<F: Candidate>(
        &self,
        build_id: &str,
        link: Option<&Link>,
        open: impl Fn(&Path) -> Option<F> + Copy,
    ) -> impl Iterator<Item = F> {
        let by_build_id = self.build_id_paths(build_id).filter_map(move |path| open(&path));
        let by_link = link.into_iter().flat_map(move |link| {
            let files = self.link_paths(link).filter_map(move |path| open(&path));
            files.filter(move |file| match (build_id, &*file.build_id()) {
                ("", _) | (_, "") => file.checksum() == Some(link.checksum),
                (one, other) => one == other,
            })
        });
        by_build_id.filter(move |file| file.build_id() == build_id).chain(by_link)
    }

    pub fn build_id_paths(&self, build_id: &str) -> impl Iterator<Item = PathBuf> {
        let folders = self.0.iter().filter(move |_| is_build_id(build_id));
        folders
            .map(move |folder| folder.join(format!(".build-id/{}/{}.debug", &build_id[..2], &build_id[2..])))
    }

    /// The places in which gdb looks, and the top of each debug folder.
    fn link_paths(&self, Link { home, name, .. }: &Link) -> impl Iterator<Item = PathBuf> {
        let mirrored = home.strip_prefix("/").unwrap_or(home);
        let central = self.0.iter().flat_map(move |folder| [folder.join(mirrored), folder.clone()]);
        [home.clone(), home.join(".debug")].into_iter().chain(central).map(move |folder| folder.join(name))
    }
}

/// A build id may come from a profile, and becomes part of paths and URLs.
pub fn is_build_id(text: &str) -> bool {
    (4..=128).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}
