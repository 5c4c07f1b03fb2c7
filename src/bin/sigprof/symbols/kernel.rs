//! Names the kernel's code from kallsyms. Its addresses change at each boot, so the boot's id is its build id.

use super::dwarf::Frame;
use super::functions::Functions;
use super::module::{Answer, Request};
use crate::shared::kallsyms::{MAX_FUNCTION_BYTES, symbol};
use anyhow::{Context, Result, ensure};
use std::fs;

pub use crate::shared::kallsyms::PATH;

pub fn answer(request: &Request) -> Answer {
    let (text, warnings) = match read(request.build_id) {
        Ok(text) => (text, Vec::new()),
        Err(error) => (String::new(), vec![format!("no names for the kernel: {error:#}")]),
    };
    let mut symbols: Vec<(u64, Option<&str>)> = text.lines().filter_map(symbol).collect();
    // Of several names for one address, the first is kept.
    symbols.sort_by_key(|&(address, _)| address);
    symbols.dedup_by_key(|&mut (address, _)| address);

    let mut functions = Functions::new(PATH.into(), false);
    let lines = request.places.iter().map(|place| {
        let address = place.mapping.start + place.offset;
        let before = symbols[..symbols.partition_point(|&(start, _)| start <= address)].last();
        let symbol = before
            .filter(|(start, _)| address - start < MAX_FUNCTION_BYTES)
            .and_then(|(_, name)| name.map(String::from));
        vec![functions.line(Frame { symbol, ..Frame::default() }, place.offset)]
    });
    Answer { lines: lines.collect(), functions: functions.into_list(), warnings }
}

fn read(recorded_boot: &str) -> Result<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    ensure!(boot.trim().replace('-', "") == recorded_boot, "the profile is from another machine or boot");
    let text = fs::read_to_string("/proc/kallsyms").context("cannot read /proc/kallsyms")?;
    ensure!(
        text.lines().any(|line| symbol(line).is_some()),
        "/proc/kallsyms hides its addresses; run as root"
    );
    Ok(text)
}
