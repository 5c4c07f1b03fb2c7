//! Reads from the file actions of `posix_spawn` which folder the child will be in. glibc has no call for that.

use crate::base::os::file::File;
use std::ffi::{CStr, c_char, c_int};

/// The kinds of action, as they have been since glibc 2.29 brought these two.
const CHDIR: c_int = 3;
const FCHDIR: c_int = 4;

/// `posix_spawn_file_actions_t`.
#[repr(C)]
pub struct FileActions {
    _allocated: c_int,
    used: c_int,
    actions: *const Action,
}

#[repr(C)]
struct Action {
    kind: c_int,
    /// A path, or in its low half a descriptor.
    operand: usize,
    _rest: [usize; 2],
}

impl FileActions {
    /// None if the child stays in the caller's, or its folder cannot be opened here.
    pub fn childs_folder(&self) -> Option<File> {
        // SAFETY: libc keeps that many actions there, and a copy of each path.
        let actions = (0..self.used.max(0) as usize).map(|index| unsafe { &*self.actions.add(index) });
        let change = |folder: Option<File>, action: &Action| {
            let (from, path) = match action.kind {
                // SAFETY: as above.
                CHDIR => (folder.as_ref().map_or(libc::AT_FDCWD, File::number), unsafe {
                    CStr::from_ptr(action.operand as *const c_char)
                }),
                FCHDIR => (action.operand as c_int, c"."),
                _ => return folder,
            };
            File::open_ungated(from, path, libc::O_PATH | libc::O_DIRECTORY).ok()
        };
        actions.fold(None, change)
    }
}
