//! The life of a guest's profile: create, change, save and destroy, all under the session's lock.

mod creation;
mod module_file;
pub mod visits;

pub use creation::create;

use super::failure::Failure;
use super::quiet::{wait_for, wait_until};
use super::state::locked;
use super::stderr::Stderr;
use super::{recorders, thread_life};
use crate::base::os::gate::{self, Pass};
use crate::base::os::process;
use crate::base::text::Path;
use crate::error::Error;
use crate::sampler::guest::{
    self, Backtrace, Guest, GuestRange, LAST_ADDRESS, Phase, Setup, Translate, Translation,
};
use crate::sampler::threads::{GuestState, Thread, registry};
use std::sync::atomic::Ordering::Relaxed;

const MAX_RANGES: usize = 1 << 26;
/// Credit that waits for the next sample is not lost.
const PERIODS_IN_HAND: u64 = 4;

/// Runs `work` under the lock, for a guest that exists.
fn with_guest<T>(guest: &Guest, work: impl FnOnce(&mut u64) -> Result<T, Failure>) -> Result<T, Failure> {
    locked(|_, mask| if guest.phase() == Phase::Free { Err(Failure::Destroyed) } else { work(mask) })
}

/// A child must not find a guest half changed.
fn keep_forks_out() -> Option<Pass> {
    wait_until(|| gate::FORKS.pass())
}

/// Leaves the guest shut, with nobody inside.
fn shut(guest: &Guest) -> Result<(), Failure> {
    // A thread that is being turned away is marked as inside for a moment, and must not count.
    if !guest.is_open() {
        return Ok(());
    }
    guest.set_phase(Phase::Shut);
    let visitors =
        registry::all().filter(|thread| thread.guest_state().is_some_and(|state| state.is_inside(guest)));
    // A thread that ended by a raw system call has not said so.
    let is_alive = |thread: &&Thread| {
        process::thread_exists(process::pid(), thread.tid()) || {
            registry::release(thread, thread.tid());
            false
        }
    };
    if visitors.filter(is_alive).count() != 0 {
        guest.set_phase(Phase::Open);
        return Err(Failure::Occupied);
    }
    Ok(())
}

/// Installs a setup in a guest that is shut and empty, and returns the old translation.
///
/// # Safety
/// As for `Guest::replace_setup`.
unsafe fn install(guest: &Guest, setup: Setup) -> Translation {
    // SAFETY: the caller's promise.
    let old = unsafe { guest.replace_setup(setup) };
    guest.set_phase(if setup.is_complete() { Phase::Open } else { Phase::Shut });
    old.translation
}

/// # Safety
/// No guest has it, and a map came from `set_map`.
unsafe fn free(translation: Translation) {
    if let Translation::Map(ranges) = translation {
        // SAFETY: the caller's promise.
        drop(unsafe { Box::from_raw(std::ptr::from_ref(ranges).cast_mut()) });
    }
}

fn change(guest: &Guest, edit: impl FnOnce(Setup) -> Result<Setup, Failure>) -> Result<Translation, Error> {
    // SAFETY: we hold the lock, and `shut` has seen nobody inside.
    let changed = with_guest(guest, |_| unsafe {
        let _pass = keep_forks_out();
        let setup = edit(*guest.setup())?;
        shut(guest).map(|()| install(guest, setup))
    });
    changed.map_err(|failure| failure.into_error(b""))
}

pub fn set_backtrace(guest: &Guest, backtrace: Backtrace, argument: usize) -> Result<(), Error> {
    change(guest, |setup| Ok(Setup { backtrace: Some((backtrace, argument)), ..setup })).map(drop)
}

fn set_translation(guest: &Guest, translation: Translation) -> Result<(), Error> {
    let edit =
        |setup: Setup| setup.has_module.then_some(Setup { translation, ..setup }).ok_or(Failure::NoModule);
    let outcome = change(guest, edit);
    // SAFETY: the guest has the other one.
    unsafe { free(*outcome.as_ref().unwrap_or(&translation)) };
    outcome.map(drop)
}

pub fn set_translator(guest: &Guest, translate: Translate, argument: usize) -> Result<(), Error> {
    set_translation(guest, Translation::Callback(translate, argument))
}

pub fn check_range_count(count: usize) -> Result<(), Error> {
    if !(1..=MAX_RANGES).contains(&count) {
        return Err(Error::invalid(format!("the map has {count} ranges; give 1 to {MAX_RANGES}")));
    }
    Ok(())
}

pub fn set_map(guest: &Guest, ranges: &[GuestRange]) -> Result<(), Error> {
    check_range_count(ranges.len())?;
    for (index, range) in ranges.iter().enumerate() {
        if range.start >= range.end {
            return Err(Error::invalid(format!(
                "range {index} of the map is empty; give an end above its start"
            )));
        }
        if !(1..=LAST_ADDRESS).contains(&range.guest_address) {
            return Err(Error::invalid(format!(
                "range {index} of the map has the guest address {:#x}; give 1 to {LAST_ADDRESS:#x}",
                range.guest_address
            )));
        }
    }
    let mut sorted = Vec::new();
    sorted.try_reserve_exact(ranges.len()).map_err(|_| {
        Error::new(libc::ENOMEM, "there is no memory for a copy of the map; use a translator")
    })?;
    sorted.extend(ranges);
    sorted.sort_unstable_by_key(|range: &GuestRange| range.start);
    if let Some([_, later]) = sorted.array_windows().find(|[earlier, later]| earlier.end > later.start) {
        return Err(Error::invalid(format!(
            "two ranges of the map hold {:#x}; give each address once",
            later.start
        )));
    }
    set_translation(guest, Translation::Map(Box::leak(sorted.into_boxed_slice())))
}

/// Also leaves the file's name in `path`. With `is_last`, the table and the file are given up.
fn save(guest: &Guest, is_last: bool, path: &mut Path) -> Result<(), Failure> {
    let mut file = wait_for(&guest.recorder.file).ok_or(Failure::Stuck)?;
    if is_last {
        let totals = guest.totals();
        let placed = totals.recorded.get() + totals.filtered.get();
        let unplaced = (guest.seen_ns.load(Relaxed) / guest.period_ns()).saturating_sub(placed);
        totals.missed.set(if unplaced > PERIODS_IN_HAND { unplaced } else { 0 });
    }
    let saved = recorders::save(&guest.recorder, &mut file, is_last);
    let outcome = Failure::of_saving(&mut file).and(saved);
    path.truncate(0).push(file.destination.path().as_bytes());
    if is_last {
        file.close();
        file.reset();
        recorders::close(&guest.recorder);
    }
    outcome
}

pub fn flush(guest: &Guest) -> Result<(), Error> {
    let mut path = Path::new();
    with_guest(guest, |_| save(guest, false, &mut path))
        .map_err(|failure| failure.into_error(path.as_bytes()))
}

/// For a program that is ending, or about to run another. It does not allocate.
pub fn flush_all() {
    if guest::any_in_use() {
        let _ = locked(|_, _| {
            let mut path = Path::new();
            for guest in guest::in_use() {
                if let Err(failure) = save(guest, false, &mut path) {
                    Stderr::now().warn(failure.message(path.as_bytes()));
                }
            }
            Ok(())
        });
    }
}

/// Saves those of a descendant, and keeps their files open from now on.
pub(super) fn hold_files() {
    let hold = |guest: &Guest| wait_for(&guest.recorder.file).is_some_and(|mut file| file.destination.hold());
    if guest::any_in_use()
        && locked(|_, _| Ok(guest::in_use().filter(|guest| hold(guest)).count() != 0)) == Ok(true)
    {
        flush_all();
    }
}

/// It is destroyed even if its file could not be written, but not while a thread is inside.
pub fn destroy(guest: &Guest) -> Result<(), Error> {
    let (mut path, mut translation) = (Path::new(), Translation::None);
    let outcome = with_guest(guest, |mask| {
        let _pass = keep_forks_out();
        shut(guest)?;
        let outcome = save(guest, true, &mut path);
        // SAFETY: we hold the lock, and `shut` has seen nobody inside.
        translation = unsafe { guest.replace_setup(Setup::NONE) }.translation;
        guest.set_phase(Phase::Free);
        if !guest::any_in_use() {
            registry::all().filter_map(Thread::guest_state).for_each(GuestState::retire);
            thread_life::refresh_caller(mask);
        }
        outcome
    });
    // SAFETY: the guest has let go of it.
    unsafe { free(translation) };
    outcome.map_err(|failure| failure.into_error(path.as_bytes()))
}
