//! `sigprof record`.

mod outside;

use crate::event::table::is_time;
use crate::library::{self, probe};
use crate::options::split_events;
use crate::profile::recording;
use crate::record::child::{self, Child};
use crate::record::folder::Folder;
use crate::record::lease::Lease;
use crate::record::summary;
use crate::remote::{Endpoint, Window};
use crate::terminal::{Progress, printable, say, warn};
use crate::{formats, symbols};
use anyhow::{Context, Result, ensure};
use nix::time::{ClockId, clock_gettime};
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};

/// A busy process saves at its first sample after the deadline.
const TIME_TO_SAVE: Duration = Duration::from_millis(100);
/// Long enough for the command to have looked for the event's symbol.
const TIME_TO_START: Duration = Duration::from_secs(1);
const LISTED_SURVIVORS: usize = 5;
/// For an event that is time.
const DEFAULT_FREQUENCY: u32 = 1000;
const MAX_SECONDS: f64 = 1e9;

/// Runs a command, and profiles it and all its descendants. Or attaches to a running process, or takes a window from its endpoint
#[derive(clap::Args)]
pub struct Arguments {
    /// Where to write. Its ending chooses the format, as for `convert`
    #[arg(short, long, value_name = "FILE", default_value = "profile.pb.gz")]
    output: PathBuf,
    /// What to measure: see `sigprof events`. Repeat it, or give A+B, for several in one profile [default: cpu]
    #[arg(short, long)]
    event: Vec<String>,
    /// Samples a second [default: 1000]
    #[arg(short = 'F', long, value_name = "HZ")]
    frequency: Option<String>,
    /// The period instead, such as 250us or 10ms, or a number of events
    #[arg(short, long)]
    interval: Option<String>,
    /// Record only the first seconds. The command then runs on
    #[arg(short, long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// What raises the sampling signal: auto, perf, timer or thread
    #[arg(long)]
    engine: Option<String>,
    /// How many frames of a stack are kept [default: 1024]
    #[arg(long, value_name = "FRAMES")]
    depth: Option<String>,
    /// Whose stacks to sample: user, kernel or both [default: user]
    #[arg(long)]
    space: Option<String>,
    /// Count each call for as much as this argument, from 1. With 0, count the calls
    #[arg(long, value_name = "N")]
    arg: Option<String>,
    /// Run nothing, and take the next -d seconds (default 30) from the endpoint at this address or http:// URL.
    /// The event and the rate then default to the endpoint's
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["command", "engine", "depth", "space", "arg", "pid", "outside", "lbr", "frame_pointers"])]
    from: Option<String>,
    /// Holds the endpoint's token [default: the SIGPROF_TOKEN variable]
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "pid"])]
    token_file: Option<PathBuf>,
    #[command(flatten)]
    outside: outside::Arguments,
    /// The program and its arguments
    #[arg(required_unless_present_any = ["from", "pid"], trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.trim().trim_end_matches('s').trim_end().parse().ok();
    let number = number.filter(|&number| number > 0.0 && number <= MAX_SECONDS);
    number.map(Duration::from_secs_f64).ok_or("give a number of seconds above 0, such as 30 or 0.5")
}

impl Arguments {
    /// As the library takes them.
    fn events(&self) -> String {
        if self.event.is_empty() { "cpu".into() } else { self.event.join("+") }
    }

    fn check_events_fit_output(&self) -> Result<()> {
        let (events, output) = (self.events(), self.output.display());
        let events: Vec<&str> = split_events(&events).collect();
        if events.len() > 1 && !formats::holds_all_types(&self.output) {
            ensure!(
                !formats::is_legacy(&self.output),
                "the legacy format of {output} holds one event, and {} are given; write a .pb.gz",
                events.len()
            );
            warn(format_args!("{output} will have only {}; a .pb.gz holds every event", events[0]));
        }
        Ok(())
    }

    /// All but the file.
    fn library_options(&self) -> Vec<u8> {
        let (events, default) = (self.events(), DEFAULT_FREQUENCY.to_string());
        let (has_time, has_count) = (split_events(&events).any(is_time), !split_events(&events).all(is_time));
        // A number of events is for the counters, and leaves the times at the default.
        let is_for_counters = |interval: &String| has_count && interval.trim().parse::<u64>().is_ok();
        let needs_frequency = has_time && self.interval.as_ref().is_none_or(is_for_counters);
        let frequency = self.frequency.as_deref().or(needs_frequency.then_some(&default));
        let items = [
            ("event", Some(&*events)),
            ("freq", frequency),
            ("interval", self.interval.as_deref()),
            ("engine", self.engine.as_deref()),
            ("depth", self.depth.as_deref()),
            ("space", self.space.as_deref()),
            ("arg", self.arg.as_deref()),
        ];
        items
            .into_iter()
            .filter_map(|(key, value)| Some(library::option(key, value?.as_bytes())))
            .flatten()
            .collect()
    }

    fn preloaded_command(&self, library: &Path, folder: &Folder) -> Result<Command> {
        // AddressSanitizer must come first, and its users preload it for that reason.
        let mut preload = std::env::var_os("LD_PRELOAD").unwrap_or_default();
        preload.extend([OsStr::new(if preload.is_empty() { "" } else { ":" }), library.as_os_str()]);
        let options = [self.library_options(), library::option("file", &folder.file_template())].concat();
        let now = Duration::from(clock_gettime(ClockId::CLOCK_MONOTONIC)?);
        let deadline_ns = self.duration.map_or(0, |duration| (now + duration).as_nanos());

        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env("LD_PRELOAD", preload)
            .env("SIGPROF", OsStr::from_bytes(&options));
        let mut terms = OsString::from(format!("{deadline_ns}:"));
        terms.push(folder.path());
        command.env(recording::VARIABLE, terms);
        // A program that was linked with it refuses to run behind any other library, unless told.
        let mut sanitizer = OsString::from("verify_asan_link_order=0:");
        sanitizer.extend(std::env::var_os("ASAN_OPTIONS"));
        command.env("ASAN_OPTIONS", sanitizer);
        Ok(command)
    }

    fn save(&self, folder: &Folder, child: &Child, elapsed: Duration) -> Result<crate::profile::Profile> {
        let mut profile = folder.collect(child.id())?;
        profile.duration_ns = elapsed.min(self.duration.unwrap_or(Duration::MAX)).as_nanos() as u64;
        symbols::add_names(&mut profile);
        formats::write(&profile, &self.output)?;
        Ok(profile)
    }
}

fn take_window(address: &str, arguments: Arguments) -> Result<()> {
    let Arguments { output, duration, event: events, frequency, interval, token_file, .. } = arguments;
    let endpoint =
        Endpoint::new(address, token_file.as_deref(), Window { duration, events, frequency, interval })?;
    let progress = Progress::start("sampling");
    progress.set(format!("sampling {} for {} s", endpoint.name(), endpoint.duration().as_secs_f32()));
    let (profile, warnings) =
        endpoint.profile().with_context(|| format!("no profile from {}", endpoint.name()))?;
    drop(progress);
    warnings.iter().for_each(warn);
    formats::write(&profile, &output)?;
    let _ = summary::write(&profile, &output, None, &mut io::stderr());
    Ok(())
}

/// Names the processes that outlive the command. First they get time to save, and to end if they were about to.
fn tell_of_survivors(lease: &Lease) {
    if lease.holders().is_empty() {
        return;
    }
    std::thread::sleep(TIME_TO_SAVE);
    let survivors = lease.holders();
    let names =
        survivors.iter().take(LISTED_SURVIVORS).map(|(pid, name)| format!("{} ({pid})", printable(name)));
    let mut names: Vec<_> = names.collect();
    if survivors.len() > LISTED_SURVIVORS {
        names.push(format!("{} more", survivors.len() - LISTED_SURVIVORS));
    }
    if !names.is_empty() {
        say(format_args!(
            "the command has left processes running, which are no longer sampled: {}",
            names.join(", ")
        ));
    }
}

pub fn run(arguments: Arguments) -> Result<ExitCode> {
    formats::check_output(&arguments.output)?;
    arguments.check_events_fit_output()?;
    if let Some(address) = arguments.from.clone() {
        return take_window(&address, arguments).map(|()| ExitCode::SUCCESS);
    }
    if outside::is_chosen(&arguments) {
        return outside::run(&arguments);
    }
    let library = library::unpacked()?;
    match probe::try_options(&library, &arguments.library_options()) {
        Err(error) if !error.is::<probe::SymbolProblem>() => return Err(error),
        _ => {}
    }
    let folder = Folder::create()?;
    let mut lease =
        Lease::begin(folder.path()).context("cannot write to the temporary folder; set TMPDIR to another")?;

    let began = Instant::now();
    let mut child = match Child::spawn(arguments.preloaded_command(&library, &folder)?) {
        Ok(child) => child,
        Err(error) => return Ok(child::cannot_run(&arguments.command[0], &error)),
    };
    let deadline = arguments.duration.map(|duration| began + duration + TIME_TO_SAVE);
    if child.wait(Some(deadline.unwrap_or(began + TIME_TO_START).min(began + TIME_TO_START)))?.is_none()
        && let Some(refusal) = folder.refusal()
    {
        warn(format_args!("nothing is recorded so far: {refusal}"));
    }
    if child.wait(deadline)?.is_none() && folder.refusal().is_none() {
        // The command may never end. If it does, its idle processes will have saved too.
        match arguments.save(&folder, &child, began.elapsed()) {
            Ok(_) => say(format_args!(
                "the time is up, and {} is written; the command runs on",
                arguments.output.display()
            )),
            Err(error) => say(format_args!("{error:#}")),
        }
    }
    let status = child.wait(None)?.context("the command has not ended")?;
    let elapsed = began.elapsed();
    lease.end();
    tell_of_survivors(&lease);

    if let Some(refusal) = folder.refusal() {
        drop(folder);
        say(format_args!("nothing was recorded: {refusal}"));
        return Ok(if status.success() { ExitCode::FAILURE } else { child::end_like(status) });
    }
    let has_cpu = split_events(&arguments.events()).any(|event| event.eq_ignore_ascii_case("cpu"));
    let covers_cpu_time = has_cpu && arguments.space.is_none() && arguments.duration.is_none();
    let cpu_ns = covers_cpu_time.then(|| child.cpu_ns());
    match arguments.save(&folder, &child, elapsed) {
        Ok(profile) => {
            drop(folder);
            let _ = summary::write(&profile, &arguments.output, cpu_ns, &mut io::stderr());
        }
        Err(error) => {
            say(format_args!(
                "{error:#}; `sigprof convert` can read the files in {}",
                folder.keep().display()
            ));
            if status.success() {
                return Ok(ExitCode::FAILURE);
            }
        }
    }
    Ok(child::end_like(status))
}
