//! From options to a guest's profile.

use super::{destroy, install, keep_forks_out, reset_counts, unmap};
use crate::base::os::perf::Event;
use crate::base::os::{Errno, memory, process};
use crate::error::{Error, Quoted};
use crate::event;
use crate::options::{FileName, Options};
use crate::sampler::guest::{self, Guest, GuestTally, Phase, Setup};
use crate::sampler::output::{Naming, ProfileFile};
use crate::sampler::run::{Engine, Format, Measure, Settings};
use crate::sampler::unwind::marker;
use crate::session::quiet::wait_for;
use crate::session::state::locked;
use crate::session::{Failure, Host, disk, host_handlers, other_copy, prepare, trial, watcher};
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

const MAX_MODULE_PATH_BYTES: usize = libc::PATH_MAX as usize - 256;

struct Plan {
    settings: Settings,
    setup: Setup,
    metric: String,
    pattern: Vec<u8>,
    maps: Vec<u8>,
    traces: usize,
    host: Host,
    may_hang: bool,
}

pub fn create(text: &[u8]) -> Result<&'static Guest, Error> {
    let plan = plan(&Options::parse_for_guest(text)?)?;
    loop {
        match locked(|session, _| {
            check(&plan.settings)?;
            session.make_ready(plan.host)?;
            // The oldest, so that a stale handle stays an error for as long as can be.
            let free = guest::all().filter(|guest| guest.phase() == Phase::Free).last();
            let Some(guest) = free else { return Ok(None) };
            open(guest, &plan)?;
            match (guest.is_wall(), watcher::is_running()) {
                (true, true) => watcher::wake(),
                (true, false) => session.start_watcher(),
                (false, _) => {}
            }
            Ok(Some((guest, !guest.is_wall() || watcher::is_running())))
        }) {
            Ok(Some((guest, true))) => return Ok(guest),
            Ok(Some((guest, false))) => {
                let _ = destroy(guest);
                Err(Failure::Watcher(Errno(libc::EAGAIN)))
            }
            Ok(None) => add_free_guest(),
            Err(failure) => Err(failure),
        }
        .map_err(|failure| failure.into_error(&plan.pattern))?;
    }
}

/// The allocator may not be called under the lock.
fn add_free_guest() -> Result<(), Failure> {
    let guest: &'static Guest = Box::leak(Box::new(Guest::new()));
    locked(|_, _| {
        guest.add_to_list();
        Ok(())
    })
}

fn plan(options: &Options) -> Result<Plan, Error> {
    if !["cpu", "wall"].iter().any(|name| options.event.eq_ignore_ascii_case(name)) {
        return Err(Error::invalid("a guest's profile measures only time; give event=cpu or event=wall"));
    }
    if options.file == Some(FileName::Memory) {
        return Err(Error::invalid("a guest's profile cannot be kept in memory; give a file"));
    }
    let (mut settings, metric) = event::settings(options)?;
    if options.guest.is_narrow {
        if settings.format != Format::Legacy {
            return Err(Error::invalid(
                "profile.proto has no words; leave out words, or end the name in .prof",
            ));
        }
        if options.guest.module.is_none() {
            return Err(Error::invalid(
                "native addresses do not fit in 32 bits; add module=FILE, or leave out words",
            ));
        }
        settings.format = Format::NarrowLegacy;
    }
    if other_copy::is_running() {
        let message = "another copy of sigprof is sampling this process; link with the shared library, or preload nothing";
        return Err(Error::new(libc::EALREADY, message));
    }
    let has_module = options.guest.module.is_some();
    let setup = Setup { shape: settings.shape(), depth: settings.depth, has_module, ..Setup::NONE };
    let maps = options.guest.module.as_deref().map_or(Ok(Vec::new()), |module| maps_of(module, &setup))?;
    let (pattern, traces) = (options.pattern()?.bytes, options.guest.traces);
    let may_hang = disk::may_hang(&pattern);
    Ok(Plan { settings, setup, metric, pattern, maps, traces, host: prepare()?, may_hang })
}

/// One mapping, in which an address is an offset in the module.
fn maps_of(module: &[u8], setup: &Setup) -> Result<Vec<u8>, Error> {
    let absolute =
        std::path::absolute(OsStr::from_bytes(module)).map(|path| path.into_os_string().into_vec());
    let is_plain =
        |path: &Vec<u8>| path.len() <= MAX_MODULE_PATH_BYTES && !path.iter().any(u8::is_ascii_control);
    let path = absolute.ok().filter(is_plain).ok_or_else(|| {
        Error::invalid(format!(
            "module cannot be {}; give the path of the guest's file, on one line and in {MAX_MODULE_PATH_BYTES} bytes",
            Quoted(module.get(..100).unwrap_or(module))
        ))
    })?;
    let mut text = [b"00000000-ffffffff r-xp 00000000 00:00 0 ", &*path, b"\n"].concat();
    if setup.shape.format.is_legacy() {
        let (lost, cut) = (setup.marker(marker::lost_samples()), setup.marker(marker::cut_stack()) - 1);
        text.extend(
            format!("# [name] {lost:#x} profiler_lost_samples\n# [name] {cut:#x} profiler_cut_stack\n")
                .bytes(),
        );
    }
    Ok(text)
}

fn check(settings: &Settings) -> Result<(), Failure> {
    trial::check(settings)?;
    if settings.measure == Measure::Wall {
        process::thread_count().map_err(Failure::Watcher)?;
    }
    if settings.measure == Measure::Wall && !settings.shape().signals_sleepers() {
        if settings.engine == Engine::Auto && process::is_sandboxed() {
            return Err(Failure::Trap(Errno(libc::EPERM)));
        }
        Event::at_instruction(marker::cut_stack(), 0).map_err(Failure::Trap)?;
    }
    Ok(())
}

fn open(guest: &'static Guest, plan: &Plan) -> Result<(), Failure> {
    let _pass = keep_forks_out();
    let mut file = wait_for(&guest.file).ok_or(Failure::Stuck)?;
    let mut slot = wait_for(&guest.tally).ok_or(Failure::Stuck)?;
    let address = memory::map(size_of::<GuestTally>()).map_err(Failure::Memory)?;
    // SAFETY: the mapping is new, and all zeros is an empty table.
    let tally = unsafe { &mut *(address as *mut GuestTally) };
    file.destination.may_hang = plan.may_hang;
    file.destination.name(&[&plan.pattern], Naming::First);
    if let Err(cause) = file.destination.replace() {
        // SAFETY: nobody has seen it.
        unsafe { unmap(tally) };
        return Err(Failure::Open(cause));
    }
    guest.set_clock(&plan.setup.shape);
    reset_counts(guest);
    describe(&mut file, guest, plan);
    // A full disk is for flush and destroy to report.
    let _ = file.writer();
    file.destination.rest();
    tally.table.limit_to(plan.traces);
    *slot = Some(tally);
    // SAFETY: we hold the lock, and the guest was empty when it was freed.
    unsafe { install(guest, plan.setup) };
    host_handlers::fit_all();
    Ok(())
}

fn describe(file: &mut ProfileFile, guest: &'static Guest, plan: &Plan) {
    file.reset();
    let subject = &mut file.subject;
    (subject.shape, subject.totals) = (plan.setup.shape, &guest.totals);
    subject.lost_frame = Some(plan.setup.marker(marker::lost_samples()));
    subject.metric.truncate(0).push(plan.metric.as_bytes());
    subject.program_name.truncate(0).push(plan.host.program_name);
    subject.own_maps.truncate(0).push(&plan.maps);
}
