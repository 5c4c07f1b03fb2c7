//! The lines of `/proc/kallsyms`.

pub const PATH: &str = "[kernel.kallsyms]";
/// Symbols have no sizes here. Past this, the address is in a gap between modules or generated code.
pub const MAX_FUNCTION_BYTES: u64 = 128 << 10;

/// One that is not code has no name, and only ends the one before it.
pub fn symbol(line: &str) -> Option<(u64, Option<&str>)> {
    let mut words = line.split_whitespace();
    let address = u64::from_str_radix(words.next()?, 16).ok().filter(|&address| address != 0)?;
    let (kind, name) = (words.next()?, words.next()?);
    Some((address, ["t", "T", "w", "W"].contains(&kind).then_some(name)))
}
