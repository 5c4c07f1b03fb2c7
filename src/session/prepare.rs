//! The work before the first start that needs the allocator or the loader's locks.

use super::quiet::wait_until;
use super::{fork, thread_life, writer};
use crate::base::cfi::Tables;
use crate::base::glibc::{self, loader::Object};
use crate::base::os::signal::with_all_blocked;
use crate::error::Error;
use crate::loader::{Loaded, global_symbol, list};
use crate::options::program_name;
use crate::sampler::modules;
use crate::sampler::unwind;
use crate::sampler::unwind::framehop_rules::{self, Cache, Framehop, Unwinder};
use framehop::{ExplicitModuleSectionInfo, Unwinder as _};
use once_cell::sync::OnceCell;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Host {
    pub cpus: usize,
    pub program_name: &'static [u8],
}

impl Host {
    pub const UNKNOWN: Self = Self { cpus: 1, program_name: b"" };
}

/// Enough for unwinding, with no profile running.
pub fn connect_loader() {
    // SAFETY: `global_symbol` finds global symbols.
    unsafe { glibc::loader::connect(global_symbol) };
    glibc::stacks::find_main_top();
}

pub fn prepare() -> Result<Host, Error> {
    static HOST: OnceCell<Host> = OnceCell::new();
    if let Some(host) = HOST.get() {
        return Ok(*host);
    }
    // These take the loader's lock, which a constructor that is also starting a profile would hold.
    connect_loader();
    let libraries = list();
    HOST.get_or_try_init(|| {
        thread_life::create_key()?;
        fork::install_handlers()?;
        writer::connect();
        unwind::add_root(glibc::stacks::coroutine_root());
        let unwinder = with_all_blocked(|_| add_modules(&libraries));
        let framehop = Box::leak(Box::new(Framehop { unwinder, cache: Cache::new_in() }));
        with_all_blocked(|_| framehop_rules::install(framehop));
        Ok(Host { cpus: usable_cpus(), program_name: program_name().leak() })
    })
    .copied()
}

/// Once is enough.
pub(super) fn add_kernel() {
    static ADDED: OnceCell<()> = OnceCell::new();
    let text = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let boot_id = u128::from_str_radix(&text.trim().replace('-', ""), 16).unwrap_or(0).to_be_bytes();
    let _ = ADDED
        .get_or_try_init(|| wait_until(|| with_all_blocked(|_| modules::add_kernel(&boot_id))).ok_or(()));
}

/// The others may have gone since they were listed, and are added when a sample meets them.
fn add_modules(libraries: &[Loaded]) -> Unwinder {
    let mut unwinder = Unwinder::new();
    for library in libraries.iter().filter(|library| library.is_permanent) {
        let name = library.name.as_ptr();
        let object = Object { start: library.range.start as u64, name_field: &raw const name as u64 };
        if let Some(module) = modules::add(&object) {
            module.make_permanent();
            framehop_module(module.range.clone(), &module.tables)
                .into_iter()
                .for_each(|module| unwinder.add_module(module));
        }
    }
    // Markers are functions of ours, so we are in every profile.
    modules::find(unwind::marker::cut_stack());
    unwinder
}

pub fn framehop_module(
    range: Range<u64>,
    tables: &Tables<'static>,
) -> Option<framehop::Module<&'static [u8]>> {
    let (eh_frame, header) = (tables.eh_frame, tables.eh_frame_hdr);
    let sections = ExplicitModuleSectionInfo {
        base_svma: range.start,
        eh_frame: Some(eh_frame.0),
        eh_frame_svma: Some(eh_frame.address()..eh_frame.address() + eh_frame.0.len() as u64),
        eh_frame_hdr: Some(header.0),
        eh_frame_hdr_svma: Some(header.address()..header.address() + header.0.len() as u64),
        ..ExplicitModuleSectionInfo::default()
    };
    (!header.0.is_empty()).then(|| framehop::Module::new(String::new(), range.clone(), range.start, sections))
}

/// A server may pin its main thread and spread the others, so this counts every CPU that is on.
fn usable_cpus() -> usize {
    // SAFETY: no memory is involved.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize
}
