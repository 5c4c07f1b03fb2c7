//! Chooses among the symbols of one function.

use crate::profile::aliases::{self, Alias};
use crate::symbols::elf::Symbol;

pub fn best<'a>(symbols: &[Symbol<'a>], is_vdso: bool) -> Option<&'a [u8]> {
    let alias = |symbol: &Symbol<'a>| {
        let (name, is_obsolete) = symbol.name();
        Alias { name, is_obsolete, kind: symbol.kind, binding: symbol.binding }
    };
    aliases::best(symbols.iter().map(alias), is_vdso)
}
