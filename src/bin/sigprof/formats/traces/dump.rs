//! A line for each event: `TIME_NS TID KIND ADDRESS SYMBOL`.

use crate::formats::one_line;
use crate::trace::Decoder;
use anyhow::{Context, Result};
use std::io::Write;

pub fn write(decoder: &mut Decoder, out: &mut impl Write) -> Result<()> {
    let mut names = Vec::<String>::new();
    // Most events have the time and the thread of the one before.
    let (mut start, mut start_of) = (String::new(), None);
    decoder.read(|event, functions| {
        let Some(kind) = event.kind.name() else { return Ok(()) };
        names.extend(functions.iter().skip(names.len()).map(|function| one_line(&function.name)));
        if start_of.replace((event.time_ns, event.task.tid)) != Some((event.time_ns, event.task.tid)) {
            start = format!("{} {} ", event.time_ns, event.task.tid as i32);
        }
        writeln!(out, "{start}{kind} {:#x} {}", event.address, names[event.function as usize])
            .context("cannot write the output")
    })
}
