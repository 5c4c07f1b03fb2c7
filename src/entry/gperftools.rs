//! The functions of gperftools' `profiler.h` that control a profile, with its conventions: 1 is success.

use super::boundary::status;
use super::{gperftools_variables, setup};
use crate::error::Error;
use crate::options::{FileName, Options};
use crate::sampler::events::FilterFunction;
use crate::session::{self, StartOptions, control};
use std::ffi::{CStr, c_char, c_int, c_void};

#[repr(C)]
pub struct ProfilerOptions {
    filter_in_thread: Option<FilterFunction>,
    filter_in_thread_arg: *mut c_void,
}

#[repr(C)]
pub struct ProfilerState {
    pub(super) enabled: c_int,
    start_time: libc::time_t,
    pub(super) profile_name: [u8; 1024],
    samples_gathered: c_int,
}

impl ProfilerState {
    pub(super) const OFF: Self =
        Self { enabled: 0, start_time: 0, profile_name: [0; 1024], samples_gathered: 0 };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ProfilerStart(name: *const c_char) -> c_int {
    // SAFETY: the caller's promise about `name`.
    unsafe { start(name, None) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ProfilerStartWithOptions(
    name: *const c_char,
    options: *const ProfilerOptions,
) -> c_int {
    // SAFETY: the caller gives a C string and a struct, or NULL for either.
    unsafe { start(name, options.as_ref()) }
}

/// # Safety
/// `name` is a C string or NULL.
unsafe fn start(name: *const c_char, options: Option<&ProfilerOptions>) -> c_int {
    let status = status(|| {
        if name.is_null() {
            return Err(Error::invalid("the file name is NULL; give one, such as cpu.prof"));
        }
        // SAFETY: the caller's promise.
        let file = FileName::Literal(unsafe { CStr::from_ptr(name) }.to_bytes().into());
        let filter = options
            .and_then(|options| Some((options.filter_in_thread?, options.filter_in_thread_arg as usize)));
        let options = Options { file: Some(file), ..gperftools_variables::options()? };
        setup::prepare_for(&options, false)?;
        session::start(&options, StartOptions { announces: true, filter, ..StartOptions::PLAIN })
    });
    (status == 0).into()
}

#[unsafe(no_mangle)]
pub extern "C" fn ProfilerStop() {
    control::stop_and_warn();
}

#[unsafe(no_mangle)]
pub extern "C" fn ProfilerFlush() {
    // A failure is reported when the profile stops.
    let _ = control::flush(None);
}

/// Does nothing, as in gperftools.
#[unsafe(no_mangle)]
pub extern "C" fn ProfilerEnable() {}

/// Does nothing, as in gperftools.
#[unsafe(no_mangle)]
pub extern "C" fn ProfilerDisable() {}

/// Every thread is sampled anyway.
#[unsafe(no_mangle)]
pub extern "C" fn ProfilerRegisterThread() {}

#[unsafe(no_mangle)]
pub extern "C" fn ProfilingIsEnabledForAllThreads() -> c_int {
    control::is_recording().into()
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn ProfilerGetCurrentState(state: *mut ProfilerState) {
    if state.is_null() {
        status(|| Err::<(), _>(Error::invalid("state is NULL; pass the address of a struct ProfilerState")));
        return;
    }
    let mut now = ProfilerState::OFF;
    if let Some(statistics) = control::statistics().ok().filter(|statistics| statistics.running) {
        (now.enabled, now.start_time) = (1, control::started_at() as libc::time_t);
        now.samples_gathered = statistics.samples.try_into().unwrap_or(c_int::MAX);
        let [name @ .., _terminator] = &mut now.profile_name;
        name.iter_mut().zip(control::file_name(true).as_bytes()).for_each(|(slot, byte)| *slot = *byte);
    }
    // SAFETY: the caller gives a struct to fill.
    unsafe { state.write(now) };
}
