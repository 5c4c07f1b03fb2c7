//! One-line messages, for when there is no caller to tell.

use crate::base::os::file::{self, Identity};
use crate::base::text::Text;
use std::fmt::{self, Write};

/// The standard error that the process had when this was made.
#[derive(Clone, Copy)]
pub struct Stderr(Option<Identity>);

struct Line(Text<1024>);

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push(text.as_bytes());
        Ok(())
    }
}

impl Stderr {
    pub const NONE: Self = Self(None);

    pub fn now() -> Self {
        Self(file::descriptor_status(libc::STDERR_FILENO).ok().map(|status| Identity::of(&status)))
    }

    /// Says nothing if the descriptor has become another file, which may hold the host's data.
    pub fn print(self, message: impl fmt::Display) {
        if self.0.is_some() && self.0 == Self::now().0 {
            let mut line = Line(Text::new());
            let _ = write!(line, "{message}");
            file::write_if_ready(libc::STDERR_FILENO, line.0.truncate(1000).push(b"\n").as_bytes());
        }
    }

    pub fn warn(self, message: impl fmt::Display) {
        self.print(format_args!("sigprof: {message}"));
    }
}
