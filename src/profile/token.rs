//! The endpoint's token, as a file or a variable holds it.

pub const MAX_BYTES: usize = 4096;

/// The error is a message that names `source`.
pub fn parse<'a>(text: &'a [u8], source: &str) -> Result<&'a str, String> {
    let token = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii();
    let is_word = !token.is_empty() && text.len() <= MAX_BYTES && token.iter().all(u8::is_ascii_graphic);
    str::from_utf8(token).ok().filter(|_| is_word).ok_or_else(|| {
        format!("{source} does not hold a token; give one word of 1 to {MAX_BYTES} ASCII characters")
    })
}
