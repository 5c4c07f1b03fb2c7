//! Names and opens the profile's file, and keeps hold of it whatever the host does.
//!
//! The first process keeps the descriptor, which outlasts a change of user or of root directory. It is
//! checked before each use, and the path is the fallback for a host that closes it. A descendant opens
//! the file for each write, because its parent may have decided which descriptors it has.
//! So does any process on a disk that may hang, because closing the descriptor would hold up its children.

use super::links::open_through_trusted;
use super::memory_file::MemoryFile;
use super::sink::Sink;
use crate::base::format::PID_MARK;
use crate::base::os::file::{self, File, Identity, MappedPage};
use crate::base::os::{Errno, Result, descriptors, gate, process};
use crate::base::text::Path;

/// How many of `NAME`, `NAME.1`, `NAME.2`... are tried.
const MAX_NAMES: u64 = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum FileRole {
    /// The name as given. The file is made at once, and replaces an older one.
    First,
    /// A name with the process id in it. The file is made at the first sample, and replaces nothing.
    Descendant,
    /// No file at all.
    Memory,
}

pub struct Destination {
    pattern: Path,
    path: Path,
    file: Option<File>,
    /// None until the file has been made.
    identity: Option<Identity>,
    is_held: bool,
    /// Open for one round of writes by a thread that has descriptors of its own.
    private_file: Option<File>,
    /// Such a thread could not reach the file.
    needs_host: bool,
    /// It is on a network or in FUSE, or has been slow.
    pub may_hang: bool,
    /// Keeps the file's lock where no descriptor does.
    lock: Option<MappedPage>,
    /// It stays after the profile has stopped.
    memory: Option<MemoryFile>,
}

/// What `reach` found.
pub enum Reached<'a> {
    Same(Sink<'a>),
    Empty(Sink<'a>),
}

impl Destination {
    pub const NONE: Self = Self {
        pattern: Path::new(),
        path: Path::new(),
        file: None,
        identity: None,
        is_held: false,
        private_file: None,
        needs_host: false,
        may_hang: false,
        lock: None,
        memory: None,
    };

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn exists(&self) -> bool {
        self.identity.is_some() || self.memory.is_some()
    }

    pub fn suits_another_thread(&self) -> bool {
        self.memory.is_none() && !self.needs_host
    }

    /// `pattern` is an absolute path, given in pieces.
    pub fn name(&mut self, pattern: &[&[u8]], role: FileRole) {
        self.memory = None;
        self.pattern.truncate(0);
        pattern.iter().for_each(|piece| _ = self.pattern.push(piece));
        self.rename(role);
    }

    /// The file is made at the next write, and is open only during writes.
    pub fn name_exactly(&mut self, path: &Path) {
        self.name(&[path.as_bytes()], FileRole::First);
        self.is_held = false;
    }

    pub fn name_memory(&mut self) -> Result<()> {
        let memory = MemoryFile::new()?;
        self.name(&[b":memory:"], FileRole::Memory);
        self.memory = Some(memory);
        Ok(())
    }

    /// For a file that has been renamed.
    pub fn follow_to(&mut self, path: &Path) {
        self.path.truncate(0).push(path.as_bytes());
    }

    /// For a new child: lets go of the parent's file without changing it.
    pub fn leave_parents(&mut self) {
        if self.memory.is_none() || self.name_memory().is_err() {
            self.rename(FileRole::Descendant);
        }
    }

    fn rename(&mut self, role: FileRole) {
        self.drop_stale_descriptor();
        self.private_file.take().into_iter().for_each(File::abandon);
        (self.file, self.identity, self.is_held) = (None, None, role == FileRole::First && !self.may_hang);
        (self.needs_host, self.lock) = (false, None);
        let (pattern, pid) = (self.pattern.as_bytes(), process::pid() as u64);
        self.path.truncate(0);
        for &byte in pattern {
            _ = if byte == PID_MARK { self.path.decimal(pid) } else { self.path.push(&[byte]) };
        }
        if role == FileRole::Descendant && pattern.iter().all(|&byte| byte != PID_MARK) {
            self.path.push(b"_").decimal(pid);
        }
    }

    /// Opens the file and empties it. If that fails, an older file is as it was.
    pub fn replace(&mut self) -> Result<()> {
        let flags = if self.may_hang { libc::O_RDWR } else { libc::O_WRONLY } | libc::O_CREAT;
        let file = open_through_trusted(&self.path, |path, more| open(path, flags | more))?;
        match file::descriptor_status(file.number())?.st_mode & libc::S_IFMT {
            libc::S_IFREG if !file.try_lock() => return Err(Errno(libc::EBUSY)),
            libc::S_IFREG => file.truncate(0)?,
            // A device such as /dev/null will do, but not a pipe or a terminal.
            _ if !file.can_seek() => return Err(Errno(libc::ESPIPE)),
            _ => {}
        }
        if !self.may_hang {
            return self.keep(file).map(drop);
        }
        (self.identity, self.lock) = (Some(identity_of(&file)?), file.map(false).ok());
        Ok(())
    }

    /// For the end of the profile.
    pub fn close(&mut self) {
        self.close_descriptor();
        self.lock = None;
    }

    fn close_descriptor(&mut self) {
        self.drop_stale_descriptor();
        if let Some(file) = self.file.take() {
            file.unlock();
        }
    }

    /// From now on the descriptor stays open. Returns whether that is a change.
    pub fn hold(&mut self) -> bool {
        !core::mem::replace(&mut self.is_held, true)
    }

    /// From now on the descriptor is open only during writes.
    pub fn stop_holding(&mut self) {
        self.is_held = false;
        self.rest();
    }

    /// Fills `buffer` from the start of the file.
    pub fn read(&mut self, buffer: &mut [u8]) -> Result<()> {
        if let Some(memory) = &mut self.memory {
            buffer.iter_mut().zip(memory.bytes()).for_each(|(slot, byte)| *slot = *byte);
            return Ok(());
        }
        let (file, mut done) = (self.reopen(libc::O_RDONLY)?, 0);
        while let Some(rest @ [_, ..]) = buffer.get_mut(done..) {
            done += Some(file.read_at(rest, done as u64)?)
                .filter(|&length| length != 0)
                .ok_or(Errno(libc::ENODATA))?;
        }
        Ok(())
    }

    /// Call it after a round of writes.
    pub fn rest(&mut self) {
        if descriptors::are_private() {
            self.private_file = None;
        } else if !self.is_held {
            self.close_descriptor();
        }
    }

    /// Returns the file, open for writing.
    pub fn reach(&mut self) -> Result<Reached<'_>> {
        if self.memory.is_some() {
            return self
                .memory
                .as_ref()
                .map(|memory| Reached::Same(Sink::Memory(memory)))
                .ok_or(Errno(libc::EBADF));
        }
        if descriptors::are_private() {
            return self.reach_privately();
        }
        self.drop_stale_descriptor();
        // Only a descriptor that was held can do more than another thread's.
        self.needs_host &= self.file.is_some();
        if self.file.is_none() {
            let _pass = gate::DESCRIPTORS.pass().ok_or(Errno(libc::EAGAIN))?;
            let reopened = self.identity.map(|_| self.reopen(libc::O_WRONLY));
            match reopened {
                Some(Ok(file)) => _ = self.keep(file)?,
                Some(Err(error @ Errno(libc::EMFILE | libc::ENFILE | libc::EBADF | libc::EAGAIN))) => {
                    return Err(error);
                }
                _ => return self.move_to_new_file(),
            }
        }
        self.file.as_ref().map(Sink::new).map(Reached::Same).ok_or(Errno(libc::EBADF))
    }

    /// Whatever goes wrong is left for a thread of the host's to mend or report.
    #[cold]
    fn reach_privately(&mut self) -> Result<Reached<'_>> {
        let is_new = !self.exists();
        let file = self.open_privately(is_new).map_err(|_| {
            self.needs_host = true;
            Errno(libc::EAGAIN)
        })?;
        Ok(if is_new { Reached::Empty } else { Reached::Same }(Sink::new(self.private_file.insert(file))))
    }

    fn open_privately(&mut self, is_new: bool) -> Result<File> {
        let file = match self.private_file.take() {
            Some(file) => return Ok(file),
            None if is_new => create_beside(&mut self.path)?,
            None => return self.reopen(libc::O_WRONLY).or_else(|_| self.copy_held()),
        };
        self.identity = Some(identity_of(&file)?);
        Ok(file)
    }

    /// After a change of user or root, only the held descriptor leads to the file.
    fn copy_held(&self) -> Result<File> {
        let held = self.file.as_ref().filter(|_| !process::is_sandboxed());
        self.if_ours(held.ok_or(Errno(libc::EBADF))?.copy_privately()?)
    }

    fn if_ours(&self, file: File) -> Result<File> {
        if identity_of(&file).ok() == self.identity { Ok(file) } else { Err(Errno(libc::ESTALE)) }
    }

    fn keep(&mut self, file: File) -> Result<&File> {
        file.try_lock();
        self.identity = Some(identity_of(&file)?);
        Ok(self.file.insert(file.kept()))
    }

    /// The number may be one of the host's by now, so it is forgotten and not closed.
    fn drop_stale_descriptor(&mut self) {
        self.file.take_if(|file| identity_of(file).ok() != self.identity).into_iter().for_each(File::abandon);
    }

    fn reopen(&self, flags: i32) -> Result<File> {
        self.if_ours(open(&self.path, flags)?)
    }

    /// A host that has dropped its privileges can often still copy the old file, and replace it.
    #[cold]
    fn move_to_new_file(&mut self) -> Result<Reached<'_>> {
        let old = self.reopen(libc::O_RDONLY);
        let mut path = self.path.clone();
        let file = create_beside(&mut path)?;
        let is_copied = old.and_then(|old| file.copy_from(&old)).is_ok();
        let paths = path.as_c_str().zip(self.path.as_c_str()).filter(|_| is_copied);
        if paths.is_none_or(|(new, old)| file::rename(new, old).is_err()) {
            self.path = path;
        }
        self.keep(file).map(Sink::new).map(if is_copied { Reached::Same } else { Reached::Empty })
    }
}

fn open(path: &Path, flags: i32) -> Result<File> {
    let path = path.as_c_str().ok_or(Errno(libc::ENAMETOOLONG))?;
    let file = File::open(path, flags)?;
    // A host that closes every descriptor may have put a file of its own at that number.
    let is_ours = identity_of(&file)? == Identity::of(&file::path_status(path)?);
    if is_ours { Ok(file) } else { Err(Errno(libc::EAGAIN)) }
}

fn identity_of(file: &File) -> Result<Identity> {
    Ok(Identity::of(&file::descriptor_status(file.number())?))
}

/// Creates `path`, or else the first numbered name that is free, and leaves the name in `path`.
fn create_beside(path: &mut Path) -> Result<File> {
    let length = path.as_bytes().len();
    for number in 1..MAX_NAMES {
        match open(path, libc::O_WRONLY | libc::O_CREAT | libc::O_EXCL) {
            Err(Errno(libc::EEXIST)) => path.truncate(length).push(b".").decimal(number),
            other => return other,
        };
    }
    Err(Errno(libc::EEXIST))
}
