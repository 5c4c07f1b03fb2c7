//! Works out the rule for an address in a module, and has the shared cache remember it.

use super::{framehop_rules, rule_cache};
use crate::base::arch::{Rule, SIGRETURN_CODE, SIGRETURN_STOPS};
use crate::base::cfi::Entry;
use crate::base::os::memory::read_if_mapped;
use crate::sampler::modules::Module;
use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// Start-up code often has no table. It ends within this many bytes of the entry point.
const ENTRY_CODE_BYTES: u64 = 80;
/// A function of this size has few calls.
const SMALL_FUNCTION_BYTES: u64 = 256;

static COROUTINE_ROOT: AtomicU64 = AtomicU64::new(0);

/// Names the address that `makecontext` gives a coroutine to return to.
pub fn add_root(return_address: u64) {
    COROUTINE_ROOT.store(return_address, Relaxed);
}

/// `address` is `pc` for an interrupted frame, and the byte before it for one that made a call.
#[inline]
pub fn rule_in(module: &Module, pc: u64, address: u64) -> Rule {
    rule_cache::get(module, address).unwrap_or_else(|| learn_and_cache(module, pc, address))
}

#[inline(never)]
fn learn_and_cache(module: &Module, pc: u64, address: u64) -> Rule {
    let entry = module.tables.entry(address);
    // Only our own reader gives the span of a rule, which pays where many addresses will share it.
    let suits_framehop = pc != address
        && module.is_permanent()
        && entry.as_ref().is_some_and(|entry| {
            entry.code.end - entry.code.start <= SMALL_FUNCTION_BYTES && !entry.may_have_expressions()
        });
    let (rule, span) = match suits_framehop.then(|| framehop_rules::rule_for(pc)).flatten() {
        Some(rule) => (rule, address..pc),
        None => from_entry(module, entry, pc, address),
    };
    if module.is_recognisable() {
        rule_cache::put(module, address, span, rule);
    }
    rule
}

/// Also returns addresses that share the rule.
pub fn from_entry(module: &Module, entry: Option<Entry>, pc: u64, address: u64) -> (Rule, Range<u64>) {
    let rule = match entry {
        _ if pc != address && pc == COROUTINE_ROOT.load(Relaxed) => Rule::ROOT,
        Some(entry) if !entry.is_signal_frame() => match module.tables.row(&entry, address) {
            Some((row, span)) => return (row.rule(), span),
            None => Rule::NO_TABLE,
        },
        _ if is_signal_return(module, pc) => Rule::SIGNAL_FRAME,
        Some(_) => Rule::READ_TABLE,
        None if !module.code.contains(&address) => Rule::NO_MODULE,
        None if is_entry_code(module, address) => Rule::ROOT,
        None => Rule::NO_TABLE,
    };
    (rule, address..address + 1)
}

fn is_signal_return(module: &Module, pc: u64) -> bool {
    // SAFETY: the code is in a module that the walk keeps from being unloaded.
    let code_before = |&offset: &u64| unsafe { read_if_mapped(pc.wrapping_sub(offset)) };
    SIGRETURN_STOPS
        .iter()
        .filter(|&&offset| module.code.contains(&pc.wrapping_sub(offset)))
        .map(code_before)
        .any(|code| code == Some(SIGRETURN_CODE))
}

fn is_entry_code(module: &Module, address: u64) -> bool {
    // Old linkers point a library's entry at its first function, which is nobody's root.
    module.is_permanent()
        && module.entry_point != module.code.start
        && address.wrapping_sub(module.entry_point) < ENTRY_CODE_BYTES
}
