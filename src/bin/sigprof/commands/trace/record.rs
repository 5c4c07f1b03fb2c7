//! `sigprof trace record`.

use crate::error::Quoted;
use crate::outside::Attachment;
use crate::record::child;
use crate::terminal::{counted, quantity, say};
use crate::tracer::{self, MAX_RING_BYTES, MIN_RING_BYTES, Pmu, Recorder, Snapshot};
use crate::{formats, output_file};
use anyhow::{Result, ensure};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use std::ffi::OsString;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const ON_SIGNAL: &str = "on a signal";
const AT_EXIT: &str = "at exit";

/// Traces a command or a running process, and saves what ran just before Ctrl-C, its exit or a trigger.
/// Live recording has not been run on hardware
#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write, in perf's format
    #[arg(short, long, value_name = "FILE", default_value = "perf.data")]
    output: PathBuf,
    /// Take the snapshot when any thread enters this function. The program runs on
    #[arg(long, value_name = "SYMBOL", value_parser = symbol)]
    trigger: Option<String>,
    /// Of each thread's ring, such as 256K or 16M [default: 4M, or less where locked memory is short]
    #[arg(long, value_name = "BYTES", value_parser = ring_bytes)]
    size: Option<usize>,
    /// Attach to a running process
    #[arg(short, long, conflicts_with = "command", value_parser = clap::value_parser!(u32).range(1..))]
    pid: Option<u32>,
    /// The program and its arguments
    #[arg(required_unless_present = "pid", trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

fn symbol(text: &str) -> Result<String, &'static str> {
    Some(text.trim().to_owned()).filter(|name| !name.is_empty()).ok_or("give the name of a function")
}

fn ring_bytes(text: &str) -> Result<usize, &'static str> {
    let text = text.trim().to_lowercase();
    let (digits, unit) = text.split_at(text.find(|it: char| !it.is_ascii_digit()).unwrap_or(text.len()));
    let unit = unit.trim_start();
    let unit = unit.strip_suffix("ib").or(unit.strip_suffix('b')).unwrap_or(unit);
    let scale = ["", "k", "m", "g"].iter().position(|&name| name == unit).map(|index| 1 << (10 * index));
    let bytes = digits.parse::<usize>().ok().zip(scale).and_then(|(number, scale)| number.checked_mul(scale));
    let bytes = bytes.filter(|bytes| (MIN_RING_BYTES..=MAX_RING_BYTES).contains(bytes));
    bytes.map(usize::next_power_of_two).ok_or("give a whole number of bytes from 16K to 1G, such as 4M")
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { output, trigger, size, pid, command } = arguments;
    let pmu = Pmu::find()?;
    output_file::check(&output)?;
    let recorder = Recorder::new(pmu, size, trigger)?;
    match pid {
        Some(pid) => attach(recorder, &Attachment::new(pid)?, &output),
        None => launch(recorder, &command, &output),
    }
}

fn attach(mut recorder: Recorder, attachment: &Attachment, output: &Path) -> Result<ExitCode> {
    recorder.attach(attachment.target.pid)?;
    say(format_args!("tracing process {}; Ctrl-C takes the snapshot", attachment.target.pid));
    let endings = attachment.descriptors();
    while !recorder.follow(&endings).contains(&true) && !recorder.is_hit() && !attachment.is_gone() {}
    let occasion = if attachment.take_signal() { ON_SIGNAL } else { AT_EXIT };
    save(recorder.finish(), occasion, output).map(|()| ExitCode::SUCCESS)
}

fn launch(mut recorder: Recorder, words: &[OsString], output: &Path) -> Result<ExitCode> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    let endings = SignalFd::with_flags(&child::endings(), SfdFlags::SFD_CLOEXEC)?;
    let signals = SignalFd::with_flags(&child::awaited(), SfdFlags::SFD_CLOEXEC)?;
    let mut child = match tracer::launch(&mut recorder, command)? {
        Ok(child) => child,
        Err(error) => return Ok(child::cannot_run(&words[0], &error)),
    };
    let mut occasion = AT_EXIT;
    while !recorder.is_hit() {
        let readable = recorder.follow(&[endings.as_raw_fd(), signals.as_raw_fd()]);
        if readable[0] {
            // Before it is passed on, or the command's last acts would overwrite the rings.
            recorder.stop();
        }
        let has_ended = readable.contains(&true) && child.has_ended()?;
        if readable[0] || child.is_interrupted {
            occasion = ON_SIGNAL;
        }
        if has_ended || occasion == ON_SIGNAL {
            break;
        }
    }
    let saved = save(recorder.finish(), occasion, output);
    Ok(child.outlast(saved, "the command runs on, untraced")?)
}

/// `occasion` holds unless the trigger was hit.
fn save(Snapshot { file, hit, notes }: Snapshot, occasion: &str, output: &Path) -> Result<()> {
    notes.iter().for_each(say);
    ensure!(
        !file.traces.is_empty(),
        "no thread ran while it was traced, so {} is not written",
        output.display()
    );
    output_file::write(output, |out| Ok(formats::write_trace(&file, out)?))?;

    let occasion = hit.map_or(occasion.into(), |hit| {
        let when = if hit.is_exact { "as" } else { "shortly after" };
        format!("{when} thread {} entered {}", hit.tid, Quoted(hit.function.as_bytes()))
    });
    let bytes = quantity(file.traces.iter().map(|trace| trace.bytes.len() as u64).sum(), "bytes");
    let threads = counted(file.traces.len() as u64, "thread", "threads");
    let wrapped = match file.traces.iter().filter(|trace| trace.has_wrapped).count() {
        0 => String::new(),
        count => format!("; {} had wrapped (see --size)", counted(count as u64, "ring", "rings")),
    };
    let output = output.display();
    say(format_args!("snapshot {occasion}: {bytes} of trace from {threads} in {output}{wrapped}"));
    say(format_args!("next: `sigprof convert {output} -o trace.pftrace`, or `sigprof trace dump {output}`"));
    Ok(())
}
