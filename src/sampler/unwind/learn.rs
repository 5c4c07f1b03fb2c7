//! Works out the rule for an address that the cache does not know.

use super::rule::Rule;
use super::{framehop_rules, rule_cache};
use crate::sampler::arch::{SIGRETURN_CODE, SIGRETURN_STOPS};
use crate::sampler::modules::Module;
use crate::sampler::os::memory::read_checked;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// Start-up code often has no table. It ends within this many bytes of the entry point.
const ENTRY_CODE_BYTES: u64 = 80;

static COROUTINE_ROOT: AtomicU64 = AtomicU64::new(0);

/// Names the address that `makecontext` gives a coroutine to return to.
pub fn add_root(return_address: u64) {
    COROUTINE_ROOT.store(return_address, Relaxed);
}

/// `address` is `pc` for an interrupted frame, and the byte before it for one that made a call.
pub fn learn_and_cache(module: &Module, pc: u64, address: u64) -> Rule {
    let from_framehop = || {
        // An interrupted instruction is seldom seen twice, and our own reader is quicker.
        let is_suitable = pc != address && module.is_permanent();
        is_suitable.then(|| module.tables.entry(address))?.filter(|entry| !entry.may_have_expressions())?;
        framehop_rules::rule_for(pc)
    };
    let rule = if pc == COROUTINE_ROOT.load(Relaxed) { Some(Rule::ROOT) } else { from_framehop() };
    let rule = rule.unwrap_or_else(|| from_tables(module, pc, address));
    if module.is_permanent() {
        rule_cache::put(address, rule);
    } else if module.is_recognisable() {
        rule_cache::put(address, rule.in_module(module.id));
    }
    rule
}

pub fn from_tables(module: &Module, pc: u64, address: u64) -> Rule {
    match module.tables.entry(address) {
        Some(entry) if !entry.is_signal_frame() => {
            module.tables.row(&entry, address).map_or(Rule::NO_TABLE, |row| Rule::of_row(&row))
        }
        _ if is_signal_return(pc) => Rule::SIGNAL_FRAME,
        Some(_) => Rule::READ_TABLE,
        None if !module.code.contains(&address) => Rule::NO_MODULE,
        None if pc == COROUTINE_ROOT.load(Relaxed) || is_entry_code(module, address) => Rule::ROOT,
        None => Rule::NO_TABLE,
    }
}

fn is_signal_return(pc: u64) -> bool {
    SIGRETURN_STOPS.iter().any(|&offset| read_checked(pc.wrapping_sub(offset)) == Some(SIGRETURN_CODE))
}

fn is_entry_code(module: &Module, address: u64) -> bool {
    // Old linkers point a library's entry at its first function, which is nobody's root.
    module.is_permanent()
        && module.entry_point != module.code.start
        && address.wrapping_sub(module.entry_point) < ENTRY_CODE_BYTES
}
