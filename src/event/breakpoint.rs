//! Hardware breakpoints on a function or on memory.

use super::counters::Countable;
use super::table::Site;
use crate::base::arch::ADDRESS_BITS;
use crate::base::os::perf::attributes::{BREAK_ON_EXECUTION as EXECUTE, TYPE_BREAKPOINT};
use crate::error::{Error, Quoted};

const WRITE: u32 = 2;
const READ_OR_WRITE: u32 = 3;
const LENGTHS: [u64; 4] = [8, 4, 2, 1];

#[derive(Clone, Copy)]
pub struct Symbol {
    pub address: u64,
    pub size: u64,
    pub is_data: bool,
}

/// Looks a name up in the process that is to be profiled.
pub type FindSymbol = fn(&str) -> Result<Symbol, Error>;

fn source(address: u64, length: u64, access: u32) -> Countable {
    let mut source =
        Countable { is_call: access == EXECUTE, ..Countable::new(TYPE_BREAKPOINT, 0, Site::Code) };
    let attributes = &mut source.attributes;
    // The kernel wants an instruction's length to be a word.
    let length = if access == EXECUTE { 8 } else { length };
    (attributes.breakpoint_address, attributes.breakpoint_length, attributes.breakpoint_type) =
        (address, length, access);
    source
}

pub fn on_function(name: &str, find_symbol: FindSymbol) -> Result<Countable, Error> {
    let symbol = find_symbol(name)?;
    if symbol.is_data {
        return Err(Error::invalid(format!(
            "{} is a variable; use mem:{name} to see who touches it",
            Quoted(name.as_bytes())
        )));
    }
    Ok(source(symbol.address, 0, EXECUTE))
}

/// `SYMBOL[+OFFSET][/LENGTH][:ACCESS]`, or with an address.
pub fn on_memory(text: &str, find_symbol: FindSymbol) -> Result<Countable, Error> {
    let refuse =
        |problem: &str| Error::invalid(format!("cannot watch {}: {problem}", Quoted(text.as_bytes())));
    let (rest, access) =
        text.rsplit_once(':').filter(|(rest, _)| !rest.ends_with(':')).unwrap_or((text, "rw"));
    let access = match &*access.trim().to_lowercase() {
        "w" => WRITE,
        "rw" | "wr" => READ_OR_WRITE,
        "x" => EXECUTE,
        "r" => {
            return Err(Error::new(
                libc::ENOTSUP,
                refuse("this CPU cannot watch reads alone; use :rw").to_string(),
            ));
        }
        _ => return Err(refuse("the access is not one of r, w, rw and x")),
    };
    let (rest, length) = ending_in_number(rest, '/');
    let (name, offset) = ending_in_number(rest, '+');
    let symbol = match number(name) {
        _ if name.is_empty() => return Err(refuse("give a symbol or an address, as in mem:counter/4:w")),
        Some(address) => Symbol { address, size: 0, is_data: true },
        None => find_symbol(name)?,
    };
    let address =
        symbol.address.checked_add(offset.unwrap_or(0)).filter(|address| address >> ADDRESS_BITS == 0);
    let address = address.ok_or_else(|| refuse("that is not an address in the program"))?;
    let room = symbol.size.saturating_sub(offset.unwrap_or(0));
    let fitting = LENGTHS.into_iter().find(|&length| length <= room && address.is_multiple_of(length));
    match length.or(fitting).unwrap_or(1) {
        length if !LENGTHS.contains(&length) => {
            Err(refuse("a debug register watches 1, 2, 4 or 8 bytes; give one of those"))
        }
        length if access != EXECUTE && !address.is_multiple_of(length) => {
            Err(refuse("the address is not a multiple of the length; give a shorter one"))
        }
        length => Ok(source(address, length, access)),
    }
}

/// An operator's name can have either sign in it.
fn ending_in_number(text: &str, sign: char) -> (&str, Option<u64>) {
    let split = text.rsplit_once(sign).and_then(|(rest, digits)| Some((rest.trim(), Some(number(digits)?))));
    split.unwrap_or((text.trim(), None))
}

fn number(text: &str) -> Option<u64> {
    let text = text.trim().to_lowercase();
    text.strip_prefix("0x").map_or(text.parse(), |digits| u64::from_str_radix(digits, 16)).ok()
}
