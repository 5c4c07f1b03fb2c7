//! Finds CPython in the process, for `sampler::runtime::python`.

mod layouts;
mod library;
mod plumbing;

pub use library::Library;

use crate::base::os::memory::read_if_mapped;
use crate::base::os::signal::with_all_blocked;
use crate::sampler::modules;
use crate::sampler::runtime::python::Interpreter;
use crate::session::notice::Notice;
use crate::session::quiet::wait_briefly;
use std::ffi::{CStr, c_char};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static IS_WANTED: AtomicBool = AtomicBool::new(false);
static UNKNOWN: Notice = Notice::new("python");

/// Joins those that are loaded. Others are wanted from now on.
pub fn join() {
    IS_WANTED.store(true, Relaxed);
    Library::all().iter().for_each(|library| _ = join_library(library));
}

pub fn is_wanted() -> bool {
    IS_WANTED.load(Relaxed)
}

/// It stays loaded meanwhile.
pub fn join_library(library: &Library) -> Option<()> {
    let module = wait_briefly(|| with_all_blocked(|_| modules::find(library.loaded.range.start as u64)))?;
    if Interpreter::all().any(|known| known.module.id == module.id) {
        return Some(());
    }
    let [runtime, code_type, number] = library.variables([c"_PyRuntime", c"PyCode_Type", c"Py_Version"]);
    // SAFETY: the library is in use.
    let exported = number.and_then(|address| unsafe { read_if_mapped::<u64>(address as u64) });
    let version = exported.map(|number| number as u32).or_else(|| older_version(library))?;
    let Some((runtime, layout)) = runtime.and_then(|at| Some((at as u64, layouts::of(version, at as u64)?)))
    else {
        tell_unknown(version);
        return None;
    };
    let segment = modules::Image::at(module.range.start)?.mappings().find(|it| it.range.contains(&runtime));
    let variables = segment.map_or(0..0, |segment| runtime..segment.range.end);
    let plumbing::Plumbing { eval, ranges } = plumbing::of(library, module.code.clone());
    let (code_type, plumbing) = (code_type? as u64, ranges.leak());
    Box::leak(Box::new(Interpreter {
        layout,
        module,
        runtime,
        variables,
        code_type,
        eval,
        plumbing,
        earlier: None,
    }))
    .publish();
    Some(())
}

/// As `PY_VERSION_HEX`, which is exported only since 3.11.
fn older_version(library: &Library) -> Option<u32> {
    let [function] = library.symbols([c"Py_GetVersion"]);
    // SAFETY: it is that function, which may be called at any time and returns a static string.
    let text = unsafe {
        CStr::from_ptr(std::mem::transmute::<usize, extern "C" fn() -> *const c_char>(function?)())
    };
    let mut numbers = text.to_str().ok()?.split('.').map(str::parse);
    Some(u32::from_be_bytes([numbers.next()?.ok()?, numbers.next()?.ok()?, 0, 0xf0]))
}

fn tell_unknown(version: u32) {
    let [major, minor, _, release] = version.to_be_bytes();
    let early = if release < 0xc0 { "an early " } else { "" };
    UNKNOWN.tell(format_args!(
        "{early}Python {major}.{minor} gets native frames only; Python's own need CPython {}",
        layouts::KNOWN_VERSIONS
    ));
}
