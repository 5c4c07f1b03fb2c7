//! framehop and our own reader must give the same rule for every row of real tables.

use super::{FRAMEHOP_TURN, Library, eh_frame_of};
use crate::base::arch::{FramehopCache, FramehopUnwinder, Rule, framehop_rule};
use crate::base::cfi::{Bytes, Entry, Excerpt};
use crate::sampler::modules::Module;
use crate::sampler::unwind::framehop_rules;
use framehop::{ExplicitModuleSectionInfo, Unwinder as _};
use std::ffi::CStr;
use std::ops::Range;

/// A framehop that searches and parses the module's tables itself, with no code of ours.
fn independent_framehop(module: &Module) -> FramehopUnwinder<&'static [u8]> {
    let [eh_frame, header] = eh_frame_of(module);
    let range = |bytes: Bytes| Some(bytes.address()..bytes.address() + bytes.0.len() as u64);
    let sections = ExplicitModuleSectionInfo {
        base_svma: module.range.start,
        eh_frame: Some(eh_frame.0),
        eh_frame_svma: range(eh_frame),
        eh_frame_hdr: Some(header.0),
        eh_frame_hdr_svma: range(header),
        ..Default::default()
    };
    let mut unwinder = FramehopUnwinder::new();
    unwinder.add_module(framehop::Module::new(
        String::new(),
        module.range.clone(),
        module.range.start,
        sections,
    ));
    unwinder
}

/// Each row by our reader, with its entry and addresses.
fn rows(module: &Module) -> impl Iterator<Item = (Entry<'static>, Rule, Range<u64>)> {
    let mut addresses = module.code.clone();
    std::iter::from_fn(move || {
        let (address, entry) = addresses.find_map(|at| Some((at, module.eh_frame.entry(at)?)))?;
        let (row, span) = module.eh_frame.row(&entry, address).expect("our reader refuses a real entry");
        addresses.start = span.end;
        Some((entry, row.rule(), span))
    })
}

fn assert_agreement(library: &CStr, function: &CStr) {
    let module = Library::open(library).unwrap().module(function);
    let (unwinder, mut cache) = (independent_framehop(module), FramehopCache::new_in());
    let _turn = FRAMEHOP_TURN.lock();
    let (mut all, mut compared, mut through_buffer) = (0, 0, 0);
    for (entry, ours, span) in rows(module) {
        for address in [span.start, span.end - 1] {
            all += 1;
            if Excerpt::of(&entry, address).is_none() {
                continue;
            }
            let offset = address - module.range.start;
            let theirs = framehop_rule(&unwinder, &mut cache, address).unwrap_or(Rule::READ_TABLE);
            assert_eq!(theirs, ours, "{library:?} at {offset:#x}");
            compared += 1;
            if let Some(answer) = framehop_rules::rule_for(&entry, address) {
                assert_eq!(answer, (ours, span.clone()), "{library:?} at {offset:#x}, through the buffer");
                through_buffer += 1;
            }
        }
    }
    println!("{library:?}: {all} addresses, {compared} compared, {through_buffer} also through the buffer");
    assert!(all > 20_000 && compared > all * 98 / 100 && through_buffer > all * 95 / 100);
}

#[test]
fn on_libc() {
    assert_agreement(c"libc.so.6", c"qsort");
}

#[test]
fn on_libstdcxx() {
    assert_agreement(c"libstdc++.so.6", c"__cxa_throw");
}
