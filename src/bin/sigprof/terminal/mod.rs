//! What a person reads: messages, progress and quantities.

mod progress;
mod quantity;

pub use progress::Progress;
pub use quantity::{counted, percent, quantity};

use anyhow::Context;
use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, Write};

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

/// Writes to stdout through a buffer.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut out = io::BufWriter::with_capacity(1 << 16, io::stdout().lock());
    fill(&mut out).and_then(|()| Ok(out.flush()?)).context("cannot write the output")
}

/// One line on stderr. A closed stderr is no reason to fail.
pub fn say(message: impl Display) {
    progress::erase();
    let _ = writeln!(io::stderr(), "sigprof: {}", printable(&message.to_string()));
}

pub fn warn(message: impl Display) {
    say(format_args!("warning: {message}"));
}

/// Whether the reader of our output has seen enough, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| {
        cause.downcast_ref::<io::Error>().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    })
}
