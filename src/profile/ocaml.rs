//! OCaml's symbols: `caml`, a path of modules, the function's name and a number.
//!
//! Up to 5.0 the parts are joined by `__`. Later compilers put `.` or `$` before the function, and `__` is left
//! only where dune has wrapped a library's modules.

/// None unless it is one. The runtime's C functions begin with `caml_`.
pub fn demangle(symbol: &str) -> Option<String> {
    let rest =
        symbol.strip_prefix("caml").filter(|rest| rest.starts_with(|it: char| it.is_ascii_uppercase()))?;
    let new_separator = rest.find('.').or_else(|| dollar_separator(rest));
    let (modules, function) = match new_separator {
        Some(at) => (&rest[..at], &rest[at + 1..]),
        None => split_old(rest)?,
    };
    let path = format!("{}.{}", modules.replace("__", "."), without_number(function));
    (!function.is_empty()).then(|| unescaped(&path))
}

/// Modules may be in lower case, so a `__` in a function's own name counts as a separator too.
fn split_old(path: &str) -> Option<(&str, &str)> {
    let (at, _) = path.match_indices("__").last()?;
    Some((&path[..at], &path[at + 2..]))
}

/// A `$` before a digit is an escape, since no name begins with one.
fn dollar_separator(path: &str) -> Option<usize> {
    path.find('$').filter(|&at| !path[at + 1..].starts_with(|it: char| it.is_ascii_digit()))
}

/// The number changes from build to build, but only it tells anonymous functions apart.
fn without_number(function: &str) -> &str {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    match function.rsplit_once('_') {
        Some((name, number)) if is_number(number) && !["", "fun", "anon_fn"].contains(&name) => name,
        _ => function,
    }
}

/// Other bytes than letters, digits and `_` are spelt `$2b`, or `$$2b` where `$` is the separator.
fn unescaped(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    let digit = |byte: u8| char::from(byte).to_digit(16);
    while let [first, after @ ..] = rest {
        let escape = match rest {
            [b'$', b'$', high, low, after @ ..] | [b'$', high, low, after @ ..] => {
                digit(*high).zip(digit(*low)).map(|(high, low)| ((high * 16 + low) as u8, after))
            }
            _ => None,
        };
        let byte;
        (byte, rest) = escape.unwrap_or((*first, after));
        bytes.push(byte);
    }
    String::from_utf8_lossy(&bytes).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_compilers_spelling_is_read() {
        for (symbol, name) in [
            ("camlShop__Basket__total_271", "Shop.Basket.total"),
            ("camlShop__Basket.total_271", "Shop.Basket.total"),
            ("camlShop__Basket$add_271", "Shop.Basket.add"),
            ("camlStdlib__list__map_233", "Stdlib.list.map"),
            ("camlMain__entry", "Main.entry"),
            ("camlMain.entry", "Main.entry"),
            ("camlMain__sha_256_81", "Main.sha_256"),
            ("camlMain.two__words_9", "Main.two__words"),
            ("camlMain__fun_1234", "Main.fun_1234"),
            ("camlMain__$3e$3e$3d_17", "Main.>>="),
            ("camlMain.$3e$3e$3d_17", "Main.>>="),
            ("camlMain$$$3e$$3e$$3d_17", "Main.>>="),
            ("camlMain__loop$27_5", "Main.loop'"),
            ("camlMain.caf$c3$a9_5", "Main.caf\u{e9}"),
        ] {
            assert_eq!(demangle(symbol).as_deref(), Some(name), "{symbol}");
        }
        for symbol in ["caml_alloc", "caml_system__code_begin", "camlFoo", "caml", "camlA__", "camlA."] {
            assert_eq!(demangle(symbol), None, "{symbol}");
        }
    }
}
