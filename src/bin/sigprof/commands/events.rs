//! `sigprof events`.

use crate::event::table::EVENTS;
use crate::library::{self, probe};
use crate::terminal::printable;
use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use std::io::{self, Write};

/// How it is written, an example to try, and what it measures.
const FORMS: [(&str, &str, &str); 5] = [
    ("rNNN", "r00c0", "A counter by its number in hex"),
    ("FUNCTION", "getppid", "Calls, or with --arg N the sum of an argument"),
    (
        "mem:SYMBOL",
        "mem:optind:w",
        "Accesses to memory. Add +OFFSET, /LENGTH and :w, :rw or :x, or give 0xADDRESS",
    ),
    ("CATEGORY:NAME", "sched:sched_process_fork", "A kernel tracepoint"),
    ("--space both", "cpu,space=both", "Kernel stacks, with any event but wall and functions"),
];

pub fn run() -> Result<()> {
    let (library, mut out) = (library::unpacked()?, io::stdout().lock());
    let mut reasons = IndexSet::<String, RandomState>::default();
    for (name, example, meaning) in EVENTS.iter().map(|row| (row.name, row.name, row.meaning)).chain(FORMS) {
        let options = format!("event={example},");
        let verdict = match probe::try_options(&library, options.as_bytes()) {
            Ok(()) => "yes".into(),
            Err(error) => {
                // The message begins by naming the event.
                let message = error.to_string();
                let reason = message.split_once("': ").map_or(&*message, |(_, reason)| reason);
                format!("no [{}]", reasons.insert_full(reason.into()).0 + 1)
            }
        };
        writeln!(out, "{name:<22} {verdict:<7} {meaning}")?;
    }
    writeln!(out, "{:<22} {:<7} A tracepoint by its id, which needs no tracefs", "trace:ID", "")?;
    for (index, reason) in reasons.iter().enumerate() {
        writeln!(out, "{}[{}] {}", if index == 0 { "\n" } else { "" }, index + 1, printable(reason))?;
    }
    Ok(())
}
