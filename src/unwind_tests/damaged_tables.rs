//! Damaged unwind tables must never make a reader panic, loop or leave its bounds.

use super::Library;
use crate::base::arch::{Registers, framehop_rule};
use crate::base::cfi::{Bytes, Tables};
use crate::sampler::modules;
use crate::sampler::unwind::framehop_rules::{Cache, Unwinder};
use crate::session::prepare::{connect_loader, framehop_module};
use framehop::Unwinder as _;
use proptest::prelude::*;
use proptest::test_runner::{RngSeed, TestRunner};
use std::cell::Cell;

#[test]
fn neither_reader_minds_random_damage() {
    let library = Library::build(&["-O2"]);
    connect_loader();
    let module =
        crate::session::quiet::wait_until(|| modules::find(library.address(c"all_frames") as u64)).unwrap();
    let (header, eh_frame) = (module.tables.eh_frame_hdr, module.tables.eh_frame);
    let gap = (eh_frame.address() - header.address()) as usize;
    let original = [header.0, &vec![0; gap - header.0.len()], eh_frame.0].concat();

    let (rows, refusals) = (Cell::new(0), Cell::new(0));
    let config = ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    };
    let damage = prop::collection::vec((0..original.len(), any::<u8>()), 1..12);
    let outcome = TestRunner::new(config).run(&damage, |damage| {
        let copy = original.clone().leak();
        damage.iter().for_each(|&(offset, byte)| copy[offset] = byte);
        // Tables refer to code by its distance, so the code seems to move with the copy.
        let shift = (copy.as_ptr() as u64).wrapping_sub(header.address());
        let code = module.code.start.wrapping_add(shift)..module.code.end.wrapping_add(shift);
        let tables = Tables::new(Bytes(&copy[gap..]), Bytes(&copy[..header.0.len()]));
        let (mut unwinder, mut cache) = (Unwinder::new(), Cache::new_in());
        framehop_module(code.clone(), &tables).into_iter().for_each(|module| unwinder.add_module(module));

        // The linker makes the index, and framehop trusts it. Mistakes are made in the entries.
        let has_sound_index = copy.starts_with(header.0);
        for address in code.step_by(13) {
            let Some(entry) = tables.entry(address) else { continue };
            let row = tables.row(&entry, address);
            let caller = row.and_then(|(row, _)| row.caller(&Registers::all([1 << 20; 17]), &mut Some).ok());
            if caller.is_some() { &rows } else { &refusals }.update(|count| count + 1);
            if has_sound_index && !entry.may_have_expressions() {
                framehop_rule(&unwinder, &mut cache, address);
            }
        }
        Ok(())
    });
    outcome.unwrap();
    assert!(rows.get() > 1000 && refusals.get() > 100, "{rows:?} rows, {refusals:?} refusals");
}
