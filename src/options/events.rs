//! The list of events in `event=A+B`.

const OPERATOR: &str = "operator";

/// Splits at `+`, except in an offset (`mem:table+0x10`), in `operator+` and inside brackets.
/// Each name is trimmed, and may be empty.
pub fn split_events(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(text);
    std::iter::from_fn(move || {
        let text = rest?;
        let end = separator(text);
        rest = end.map(|end| &text[end + 1..]);
        Some(text[..end.unwrap_or(text.len())].trim())
    })
}

/// The index of the first `+` that ends a name.
fn separator(text: &str) -> Option<usize> {
    let (bytes, mut at, mut depth) = (text.as_bytes(), 0, 0_usize);
    while let Some(byte) = bytes.get(at) {
        match byte {
            _ if bytes[at..].starts_with(OPERATOR.as_bytes())
                && !bytes[..at].last().is_some_and(is_in_word) =>
            {
                at += OPERATOR.len() + operator_length(&bytes[at + OPERATOR.len()..]);
                continue;
            }
            b'(' | b'[' | b'<' | b'{' => depth += 1,
            b')' | b']' | b'>' | b'}' => depth = depth.saturating_sub(1),
            b'+' if depth == 0 && !is_offset(&bytes[at + 1..]) => return Some(at),
            _ => {}
        }
        at += 1;
    }
    None
}

fn is_in_word(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || *byte == b'_'
}

/// Of the signs after `operator` that could be taken for a separator or a bracket.
fn operator_length(text: &[u8]) -> usize {
    let length = text.iter().take_while(|byte| b"+-<>=".contains(byte)).count();
    // In `operator++cpu`, the last sign is the separator.
    let is_followed = length > 1 && text[length - 1] == b'+' && text.get(length).is_some_and(is_in_word);
    length - usize::from(is_followed)
}

/// Whether its first word is a number. A tracepoint such as `9p:9p_client_req` only begins like one.
fn is_offset(text: &[u8]) -> bool {
    match &text[..text.iter().take_while(|byte| is_in_word(byte)).count()] {
        [] => false,
        [b'0', b'x' | b'X', digits @ ..] => digits.iter().all(u8::is_ascii_hexdigit),
        digits => digits.iter().all(u8::is_ascii_digit),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_hold_a_plus_can_be_joined_in_any_order() {
        let names = [
            "cpu",
            "9p:9p_client_req",
            "mem:table+0x10/8:w",
            "mem:table+8",
            "Big::operator+",
            "Big::operator++",
            "operator+=",
            "operator<",
            "operator->",
            "operator()",
            "my_operator",
            "sum<(1)+(N)>",
            "größe",
        ];
        for first in names {
            assert_eq!(Vec::from_iter(split_events(first)), [first]);
            for second in names {
                assert_eq!(Vec::from_iter(split_events(&format!("{first}+{second}"))), [first, second]);
            }
        }
    }

    #[test]
    fn spaces_go_and_empty_names_stay() {
        assert_eq!(Vec::from_iter(split_events("cpu + wall++")), ["cpu", "wall", "", ""]);
        assert_eq!(Vec::from_iter(split_events("")), [""]);
    }
}
