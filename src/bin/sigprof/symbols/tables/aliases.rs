//! Chooses among the names of one function.

use crate::symbols::elf::Symbol;
use object::elf::{STB_LOCAL, STB_WEAK, STT_FUNC};

/// The one that a programmer would have called: `free`, not `__libc_free` or `cfree`.
pub fn best<'a>(aliases: &[Symbol<'a>], is_vdso: bool) -> Option<&'a [u8]> {
    let flaws = |symbol: &Symbol<'a>| {
        let (name, is_obsolete) = symbol.name();
        let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
        let flaws = (
            // The vDSO's short names would merge with those of libc's functions, which call them.
            is_vdso && !name.starts_with(b"__"),
            symbol.binding == STB_LOCAL,
            is_obsolete,
            underscores,
            symbol.kind != STT_FUNC,
            symbol.binding == STB_WEAK,
            name.len(),
        );
        (!name.is_empty()).then_some((flaws, name))
    };
    aliases.iter().filter_map(flaws).min().map(|(_, name)| name)
}
