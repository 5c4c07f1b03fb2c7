//! Text that came from outside.

use std::borrow::Cow;

/// Spells out the characters that would move the cursor, start a line or reorder text.
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_active = |character: char| {
        character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let spell = |character: char| {
        if is_active(character) { character.escape_default().to_string() } else { character.to_string() }
    };
    text.chars().map(spell).collect()
}
