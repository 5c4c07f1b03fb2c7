//! Keeps from cpp_demangle the symbols that could take it hours. It cannot be stopped once it has begun.
//!
//! Where two of its rules begin alike, it reads all that is nested there a second time if the first rule fails.
//! So each such fork doubles the cost of what it encloses. This adds that cost up in one pass, erring on the high side.

/// In tokens read.
const MAX_COST: u64 = 1 << 15;
/// Forks that no `E` closes.
const OPEN_ENDED: [&[u8]; 9] = [b"dl", b"da", b"nw", b"na", b"gs", b"cv", b"sr", b"dn", b"CI"];
/// In an expression it takes a parser to tell what an `E` closes, so from these on nothing counts as closed.
const EXPRESSIONS: [&[u8]; 10] = [b"X", b"Q", b"A", b"Dt", b"DT", b"DO", b"DB", b"DU", b"Dv", b"Dw"];

/// The symbol, or if that could take too long, a beginning that cannot. The name comes first, so it is often whole.
pub fn affordable(symbol: &[u8]) -> &[u8] {
    // Each open bracket, with the forks outside it.
    let mut open: Vec<(u8, u32)> = Vec::new();
    let (mut at, mut whole, mut forks, mut cost, mut is_lost) = (0, 0, 0, 0, false);
    while let rest @ [first, ..] = &symbol[at..] {
        let is_in_name = !is_lost && open.last().is_some_and(|&(bracket, _)| bracket == b'N');
        let begins = |tokens: &[&[u8]]| tokens.iter().any(|token| rest.starts_with(token));
        let leaf = if at == 0 { Some(rest.len().min(2)) } else { leaf_length(rest, is_in_name) };
        match first {
            _ if leaf.is_some() => {}
            b'E' if !is_lost => {
                forks = open.pop().map_or(forks, |(_, outside)| outside);
                whole = if open.is_empty() { at + 1 } else { whole };
            }
            b'N' | b'J' | b'Z' => open.push((*first, forks)),
            b'I' | b'L' | b'F' | b'U' => {
                open.push((*first, forks));
                forks += u32::from(*first != b'I' || !is_in_name);
            }
            // A constructor, or a complex type.
            b'C' if rest.get(1).is_some_and(u8::is_ascii_digit) => (forks, at) = (forks + 1, at + 1),
            _ if begins(&OPEN_ENDED) => (forks, is_lost) = (forks + 1, is_lost || *first != b'd'),
            _ => is_lost |= begins(&EXPRESSIONS),
        }
        at += leaf.unwrap_or(1);
        cost += 1 << forks;
        if cost > MAX_COST {
            return &symbol[..whole];
        }
    }
    symbol
}

/// Of a token that encloses nothing, and whose letters and digits must not be taken for others.
fn leaf_length(text: &[u8], is_in_name: bool) -> Option<usize> {
    let after = |start: usize, is_part: fn(&u8) -> bool| {
        start + text.iter().skip(start).take_while(|byte| is_part(byte)).count()
    };
    let closed = |end: usize, closer: u8| (text.get(end) == Some(&closer)).then_some(end + 1);
    let digits = u8::is_ascii_digit;
    match text {
        [b'1'..=b'9', ..] => {
            let start = after(0, digits);
            let length: usize = str::from_utf8(&text[..start]).ok()?.parse().ok()?;
            start.checked_add(length).filter(|&end| end <= text.len())
        }
        [b'S', b'a'..=b'z', ..] if is_in_name => Some(2),
        [b'D', b'0'..=b'9' | b'p' | b'n', ..] => Some(2),
        [b'C', b'0'..=b'9', ..] if is_in_name => Some(2),
        [b'S', ..] => closed(after(1, |byte| byte.is_ascii_digit() || byte.is_ascii_uppercase()), b'_'),
        [b'T' | b'A', b'0'..=b'9' | b'_', ..] => closed(after(1, digits), b'_'),
        [b'D', b'v', ..] | [b'U', b't', ..] | [b'f', b'p', ..] => closed(after(2, digits), b'_'),
        [b'L', b'a'..=b't' | b'v'..=b'z', ..] => {
            closed(after(2, |byte| byte.is_ascii_digit() || byte.is_ascii_lowercase()), b'E')
        }
        // A name with internal linkage.
        [b'L', b'1'..=b'9', ..] if is_in_name => Some(1),
        // An operator.
        [b'a'..=b'z', second, ..] if is_in_name && !text.starts_with(b"cv") => {
            second.is_ascii_alphabetic().then_some(2)
        }
        _ => None,
    }
}
