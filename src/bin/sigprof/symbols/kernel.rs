//! Names the kernel's code from kallsyms. Its addresses change at each boot, so the boot's id is its build id.
//!
//! perf records the kernel's real build id instead, and the mapping then starts at the symbol `_text`.

use super::dwarf::Frame;
use super::functions::Functions;
use super::module::{Answer, Request};
use crate::profile::kallsyms::{MAX_FUNCTION_BYTES, symbol};
use anyhow::{Context, Result, ensure};
use std::fs;

pub use crate::profile::kallsyms::PATH;

pub fn answer(request: &Request) -> Answer {
    let (text, warnings) = match read(&request.build_id) {
        Ok(text) => (text, Vec::new()),
        Err(error) => (String::new(), vec![format!("no names for the kernel: {error:#}")]),
    };
    let mut symbols: Vec<(u64, Option<&str>)> = text.lines().filter_map(symbol).collect();
    // Of several names for one address, the first is kept.
    symbols.sort_by_key(|&(address, _)| address);
    symbols.dedup_by_key(|&mut (address, _)| address);

    let core = address_of(&text, "_text")
        .zip(address_of(&text, "_etext"))
        .filter(|_| is_running_build(&request.build_id));
    let mut functions = Functions::new(PATH.into(), false);
    let lines = request.addresses.iter().map(|sampled| {
        let address = match core.filter(|&(start, _)| start != sampled.mapping.start) {
            None => sampled.mapping.start + sampled.offset,
            // After another boot the core has moved as a whole, and the modules may be anywhere.
            Some((start, end)) => {
                start.checked_add(sampled.offset).filter(|&address| address < end).unwrap_or(0)
            }
        };
        let before = symbols[..symbols.partition_point(|&(start, _)| start <= address)].last();
        let symbol = before
            .filter(|(start, _)| address - start < MAX_FUNCTION_BYTES)
            .and_then(|(_, name)| name.map(String::from));
        vec![functions.line(Frame { symbol, ..Frame::default() }, sampled.offset)]
    });
    Answer { lines: lines.collect(), functions: functions.into_list(), warnings }
}

fn address_of(text: &str, name: &str) -> Option<u64> {
    let line = text.lines().find(|line| line.strip_suffix(name).is_some_and(|rest| rest.ends_with(' ')))?;
    Some(symbol(line)?.0)
}

pub fn running_kernel_build_id() -> Option<String> {
    const NT_GNU_BUILD_ID: usize = 3;
    let notes = fs::read("/sys/kernel/notes").ok()?;
    let mut rest = &notes[..];
    loop {
        let mut number = || Some(u32::from_ne_bytes(rest.split_off(..4)?.try_into().ok()?) as usize);
        let (name_length, length, kind) = (number()?, number()?, number()?);
        let name = rest.split_off(..name_length.next_multiple_of(4))?;
        let value = &rest.split_off(..length.next_multiple_of(4))?[..length];
        if name == b"GNU\0" && kind == NT_GNU_BUILD_ID {
            return Some(value.iter().map(|byte| format!("{byte:02x}")).collect());
        }
    }
}

fn is_running_build(recorded: &str) -> bool {
    running_kernel_build_id().is_some_and(|running| running == recorded)
}

fn read(recorded: &str) -> Result<String> {
    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    ensure!(!recorded.is_empty(), "the profile does not say which kernel it is from");
    let is_same = boot.trim().replace('-', "") == recorded || is_running_build(recorded);
    ensure!(is_same, "the profile is from another machine or boot");
    let text = fs::read_to_string("/proc/kallsyms").context("cannot read /proc/kallsyms")?;
    ensure!(
        text.lines().any(|line| symbol(line).is_some()),
        "/proc/kallsyms hides its addresses; run as root"
    );
    Ok(text)
}
