//! Says once that a profile will lack something, such as the frames of a runtime that we do not know.

use super::stderr::Stderr;
use once_cell::race::OnceBox;
use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Takes the topic and the text, and returns whether this process is still to print it.
pub type Relay = fn(&str, &str) -> bool;

static RELAY: OnceBox<Relay> = OnceBox::new();

/// Anyone may tell of it at any time, outside a handler.
pub struct Notice {
    /// A plain word.
    topic: &'static str,
    is_told: AtomicBool,
}

/// For a process that is one of many, whose standard error may be another's input.
pub fn relay_to(relay: Relay) {
    let _ = RELAY.set(Box::new(relay));
}

impl Notice {
    pub const fn new(topic: &'static str) -> Self {
        Self { topic, is_told: AtomicBool::new(false) }
    }

    pub fn tell(&self, text: impl Display) {
        if !self.is_told.swap(true, Relaxed)
            && RELAY.get().is_none_or(|relay| relay(self.topic, &text.to_string()))
        {
            Stderr::now().warn(text);
        }
    }
}
