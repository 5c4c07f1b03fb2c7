//! Damaged unwind tables must never make a reader panic, loop or leave its bounds.

use super::{DEBUG_FRAME_ONLY, FRAMEHOP_TURN, Library, eh_frame_of};
use crate::base::arch::{REGISTER_COUNT, Registers};
use crate::base::cfi::{Bytes, Tables};
use crate::sampler::unwind::framehop_rules;
use object::{Object, ObjectSection};
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use std::cell::Cell;
use std::ops::Range;

/// `open` gives the tables in a damaged copy of `original`, and the code that they describe.
fn read_with_damage(original: &[u8], open: impl Fn(&'static [u8]) -> (Tables<'static>, Range<u64>)) {
    let _turn = FRAMEHOP_TURN.lock();
    let [rows, refusals, framehop_rules] = [(); 3].map(|()| Cell::new(0));
    let config = ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let damage = prop::collection::vec((0..original.len(), any::<u8>()), 1..12);
    let outcome = TestRunner::new(config).run(&damage, |damage| {
        let copy = original.to_vec().leak();
        damage.iter().for_each(|&(offset, byte)| copy[offset] = byte);
        let (tables, code) = open(copy);
        for address in code.step_by(13) {
            let Some(entry) = tables.entry(address) else { continue };
            let (row, registers) = (tables.row(&entry, address), Registers::all([1 << 20; REGISTER_COUNT]));
            let caller = row.and_then(|(row, _)| row.caller(&registers, &mut Some).ok());
            if caller.is_some() { &rows } else { &refusals }.update(|count| count + 1);
            if framehop_rules::rule_for(&entry, address).is_some() {
                framehop_rules.update(|count| count + 1);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    let counts = [rows.get(), refusals.get(), framehop_rules.get()];
    assert!(
        counts[0] > 1000 && counts[1] > 100 && counts[2] > 1000,
        "rows, refusals and framehop's rules: {counts:?}"
    );
}

#[test]
fn in_eh_frame() {
    let module = Library::build(&["-O2"]).module(c"all_frames");
    let [eh_frame, header] = eh_frame_of(module);
    let gap = (eh_frame.address() - header.address()) as usize;
    read_with_damage(&[header.0, &vec![0; gap - header.0.len()], eh_frame.0].concat(), |copy| {
        // Tables refer to code by its distance, so the code seems to move with the copy.
        let shift = (copy.as_ptr() as u64).wrapping_sub(header.address());
        let code = module.code.start.wrapping_add(shift)..module.code.end.wrapping_add(shift);
        (Tables::new(Bytes(&copy[gap..]), Bytes(&copy[..header.0.len()])), code)
    });
}

#[test]
fn in_debug_frame() {
    let library = Library::build(&[&["-O2"][..], &DEBUG_FRAME_ONLY].concat());
    let (module, file) = (library.module(c"all_frames"), library.file());
    let elf = object::read::elf::ElfFile64::<object::Endianness>::parse(&*file).unwrap();
    read_with_damage(elf.section_by_name(".debug_frame").unwrap().data().unwrap(), |copy| {
        (Tables::of_debug_frame(Bytes(copy), module.range.start, module.code.clone()), module.code.clone())
    });
}
