//! Tests of the unwinder on real code. They need both the sampler's insides and the session's set-up.

mod damaged_tables;
mod single_step;
mod stepper;

use std::ffi::{CStr, CString, c_void};
use std::process::Command;

/// A library that stays loaded, and its folder.
struct Library(*mut c_void, #[expect(dead_code, reason = "keeps the file")] Option<tempfile::TempDir>);

impl Library {
    fn open(name: &CStr) -> Option<Self> {
        // SAFETY: these libraries have harmless constructors.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY) };
        (!handle.is_null()).then_some(Self(handle, None))
    }

    /// Builds `tests/programs/unwind/frames.c`.
    fn build(flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("frames.so");
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/programs/unwind/frames.c");
        let mut gcc = Command::new("gcc");
        gcc.args(["-shared", "-fPIC", "-Wl,-z,lazy", source]).args(flags).arg("-o").arg(&path);
        assert!(gcc.status().unwrap().success());
        Self(Self::open(&CString::new(path.to_str().unwrap()).unwrap()).unwrap().0, Some(folder))
    }

    fn address(&self, name: &CStr) -> usize {
        // SAFETY: the handle is open.
        let address = unsafe { libc::dlsym(self.0, name.as_ptr()) };
        assert!(!address.is_null(), "no {name:?}");
        address as usize
    }
}
