//! Keeps alive whatever writes the sampler's statics outside the handler.
//!
//! Without this the optimiser would see that no profile ever runs, and delete most of the handler.

use crate::base::glibc;
use crate::base::os::{descriptors, gate, process};
use crate::sampler::delivery::relay;
use crate::sampler::helper_thread;
use crate::sampler::runtime::{java, jit, python};
use crate::sampler::signals::{self, actions};
use crate::sampler::threads::{discovery, registry};
use crate::sampler::{self, events, guest, hooks, lease, lockstep, modules, names, scratch, unwind};
use core::hint::black_box;

#[unsafe(no_mangle)]
extern "C" fn probe_setup() {
    black_box(&discovery::DISCOVERY);
    black_box((&jit::ranges::FIRST, &helper_thread::THREAD, &helper_thread::JOB));
    black_box([&gate::FORKS, &gate::DESCRIPTORS, &gate::UNLOADS]);
    black_box([
        actions::claim_sampling_signals as *const (),
        actions::replace_hosts as _,
        discovery::Discovery::start as _,
        events::ActiveEvent::start as _,
        lease::Lease::begin as _,
        (|| crate::sampler::threads::uncounted(|| black_box(()))) as fn() as _,
        descriptors::PrivateThread::set as _,
        descriptors::may_be_ours as _,
        (|| crate::base::os::memory::own::all().count()) as fn() -> usize as _,
        helper_thread::connect as _,
        crate::base::os::owner::become_owner as _,
        crate::base::os::memory::proc_file::close as _,
        process::hold_tasks as _,
        signals::set_spare as _,
        crate::sampler::threads::Thread::has_any_hosts_stack as _,
        crate::sampler::threads::Current::take_launch as _,
        crate::sampler::threads::Current::note_lifetime as _,
        crate::base::os::seccomp::set_verdict as _,
        sampler::runtime::wrappers::hide as _,
        sampler::threads::waits::Wait::begin as _,
        sampler::threads::waits::Wait::end as _,
        sampler::threads::Thread::abandon_wait as _,
        glibc::code::connect as _,
        glibc::code::read as _,
        lockstep::before_call as _,
        lockstep::after_call as _,
        lockstep::trap_signal::begin_change as _,
        lockstep::trap_signal::want as _,
        lockstep::trap_signal::is_wanted as _,
        crate::base::arch::detect_signs_of_faults as _,
        crate::base::arch::detect_vector_registers as _,
        hooks::heap::allow_tail_calls as _,
        hooks::turn_on as _,
        (|| hooks::turn_off(|| _ = gate::DEPOT.try_shut())) as fn() as _,
        hooks::set_served as _,
        hooks::profile::set as _,
        sampler::depot::history::begin as _,
        sampler::set_expects_requests as _,
        sampler::expects_requests as _,
        sampler::thread_name::note_rename as _,
        names::LabelSet::of as _,
        guest::Guest::add_to_list as _,
        guest::Guest::set_phase as _,
        guest::any_in_use as _,
        jit::jitdump::begin as _,
        jit::perf_map::begin as _,
        jit::perf_map::disown as _,
        jit::ranges::turn_phase as _,
        java::Hotspot::publish as _,
        java::code::add_stub as _,
        java::methods::close as _,
        java::thread_names::set as _,
        (|| black_box(java::thread_names::take_sampled().count())) as fn() -> usize as _,
        python::Interpreter::publish as _,
        unwind::set_foreign_code as _,
        scratch::all as _,
        scratch::allocate as _,
        modules::Module::make_permanent as _,
        modules::arrivals::Arrivals::insert as _,
        modules::kept::Tables::keep as _,
        glibc::clock::connect as _,
        glibc::loader::connect as _,
        names::define as _,
        names::reserve as _,
        registry::claim as _,
        signals::set_primary as _,
        gate::reopen_all as _,
        relay::in_front_of as _,
        unwind::add_root as _,
        unwind::framehop_rules::install as _,
        glibc::stacks::set_main_top as _,
    ]);
}
