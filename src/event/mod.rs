//! From the name of an event to the settings of a run.

mod breakpoint;
mod counters;
pub mod names;
mod refusal;
mod symbols;
mod tracepoint;

pub use refusal::explain;

use self::names::{did_you_mean, nearest};
use crate::base::arch::SampledRegisters;
use crate::base::os::perf::Attributes;
use crate::base::os::perf::attributes::{
    EXCLUDE_KERNEL, EXCLUDE_USER, EXCLUDE_USER_CALLERS, SAMPLE_CALLERS, SAMPLE_USER_REGISTERS, TRAP,
};
use crate::error::{Error, Quoted};
use crate::options::{Interval, Options, Space};
use crate::sampler::counting::Counting;
use crate::sampler::run::{Engine, Measure, Settings, Unit};

const MAX_NAME_BYTES: usize = 1024;
/// How often the timer of a thread that counts events comes to save, and to look for new threads.
const HOUSEKEEPING_NS: u64 = 10_000_000;
const LEAST_SYSTEM_CALL_PERIOD: u64 = 100;
/// Functions whose calls count in bytes, with the number of their size argument.
const SIZED: [(&str, usize); 8] = [
    ("malloc", 1),
    ("mmap", 2),
    ("read", 3),
    ("write", 3),
    ("send", 3),
    ("recv", 3),
    ("sendto", 3),
    ("recvfrom", 3),
];

/// Where an event happens, which decides how it may signal.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Place {
    /// Between two instructions.
    Code,
    /// In the kernel, because of an instruction that is then tried again.
    Fault,
    /// Only ever in the kernel.
    Kernel,
}

#[derive(Clone, Copy, Debug)]
struct Source {
    /// With the default period.
    attributes: Attributes,
    place: Place,
    /// A shorter period would go by within the handler's own return.
    least_period: u64,
    is_call: bool,
    is_every_system_call: bool,
}

impl Source {
    fn new(kind: u32, config: u64, place: Place) -> Self {
        let attributes = Attributes { kind, config, period: 1, ..Attributes::default() };
        Self { attributes, place, least_period: 1, is_call: false, is_every_system_call: false }
    }
}

/// Returns the event's name for the profile too. It reads files and takes the loader's locks.
pub fn settings(options: &Options) -> Result<(Settings, String), Error> {
    if !(1..=MAX_NAME_BYTES).contains(&options.event.len()) || options.event.contains(char::is_control) {
        let name: String = options.event.chars().take(60).collect();
        return Err(Error::invalid(format!(
            "event cannot be {}; give a name of up to {MAX_NAME_BYTES} bytes, such as cpu",
            Quoted(name.as_bytes())
        )));
    }
    let lower_case = options.event.to_lowercase();
    let known =
        ["cpu", "wall"].into_iter().chain(counters::names()).find(|name| name.to_lowercase() == lower_case);
    let name = known.map_or(options.event.clone(), String::from);
    let settings = match &*name {
        "cpu" | "wall" if options.argument.is_some() => Err(not_a_call(&name)),
        "cpu" | "wall" => of_time(options, &name),
        _ => of_counts(options, &name),
    };
    Ok((settings?, name))
}

/// Whether the name is one of ours, which has no address or symbol of the user's choosing.
pub fn is_built_in(name: &str) -> bool {
    ["cpu", "wall"].into_iter().chain(counters::names()).any(|known| known.eq_ignore_ascii_case(name))
        || SIZED.iter().any(|(function, _)| *function == name)
}

/// The default interval of a named counter.
pub fn default_count(name: &str) -> Option<u64> {
    counters::find(name).map(|source| source.attributes.period)
}

fn base(options: &Options, measure: Measure, period_ns: u64) -> Result<Settings, Error> {
    Ok(Settings {
        measure,
        unit: Unit::Nanoseconds,
        period_ns,
        sample_value: period_ns,
        counting: Counting::default(),
        depth: options.checked_depth()?,
        engine: options.engine,
        format: options.file_name().format(),
        filter: None,
        lease: None,
    })
}

fn of_time(options: &Options, name: &str) -> Result<Settings, Error> {
    let period_ns = options.period_ns()?;
    match (name, options.space, options.engine) {
        ("wall", Space::User, _) => base(options, Measure::Wall, period_ns),
        ("wall", ..) => Err(Error::invalid(
            "wall time has no kernel stacks; leave out space, or use event=context-switches",
        )),
        (_, _, Engine::Thread) => Err(Error::invalid(
            "engine=thread measures only wall time; add event=wall, or use another engine",
        )),
        (_, Space::User, _) => base(options, Measure::Cpu, period_ns),
        _ => Ok(Settings {
            unit: Unit::Nanoseconds,
            ..with_source(options, name, counters::cpu_clock(), period_ns)?
        }),
    }
}

fn of_counts(options: &Options, name: &str) -> Result<Settings, Error> {
    let source = find(name)?;
    let period = match options.interval {
        None => source.attributes.period,
        Some(Interval::Count(count)) if (source.least_period..1 << 40).contains(&count) => count,
        Some(_) => {
            return Err(Error::invalid(format!(
                "{} is counted, so it has no freq or time; give an interval of {} or more events",
                Quoted(name.as_bytes()),
                source.least_period
            )));
        }
    };
    let mut settings = with_source(options, name, source, period)?;
    if source.is_every_system_call && (2..LEAST_SYSTEM_CALL_PERIOD).contains(&period) {
        return Err(Error::invalid(format!(
            "the profiler's own system calls would shorten so small an interval; give 1, or {LEAST_SYSTEM_CALL_PERIOD} or more"
        )));
    }
    let size = SIZED.iter().find(|(function, _)| *function == name).map(|&(_, number)| number);
    match options.argument.or(size) {
        Some(_) if !source.is_call => return Err(not_a_call(name)),
        None | Some(0) => {}
        Some(number) => {
            settings.counting.attributes.user_registers = SampledRegisters::mask(number - 1);
            (settings.counting.is_weighted, settings.sample_value) = (true, 0);
            settings.unit = if size == Some(number) { Unit::Bytes } else { Unit::Count };
        }
    }
    Ok(settings)
}

fn not_a_call(name: &str) -> Error {
    Error::invalid(format!(
        "{} is not a function, so it has no argument; leave out arg",
        Quoted(name.as_bytes())
    ))
}

fn find(name: &str) -> Result<Source, Error> {
    if let Some(source) = counters::find(name) {
        return Ok(source);
    }
    match name.split_once(':').filter(|(_, rest)| !rest.starts_with(':')) {
        // The kernel has no category of either name.
        Some(("mem", place)) => breakpoint::on_memory(place),
        Some(("trace", id)) => tracepoint::by_id(id),
        Some((category, event)) if !category.contains(['<', '(', '[']) => {
            tracepoint::by_name(category, event)
        }
        // `rc4` could be either.
        _ => breakpoint::on_function(name).or_else(|error| counters::raw(name).ok_or(error)),
    }
}

fn with_source(options: &Options, name: &str, source: Source, period: u64) -> Result<Settings, Error> {
    if matches!(options.engine, Engine::Timer | Engine::Thread) {
        return Err(Error::invalid(format!(
            "only perf can sample {} like this; leave out engine",
            Quoted(name.as_bytes())
        )));
    }
    if source.is_call && options.space != Space::User {
        return Err(Error::invalid("a call of a function has no kernel stack; leave out space"));
    }
    let flags = match (options.space, source.place) {
        (Space::User, Place::Code) => EXCLUDE_KERNEL,
        (Space::User, Place::Fault) => EXCLUDE_KERNEL | TRAP,
        // Without the kernel it would open, and count nothing.
        (Space::User, Place::Kernel) => TRAP,
        (Space::Kernel, Place::Code | Place::Fault) => TRAP | EXCLUDE_USER_CALLERS | EXCLUDE_USER,
        (Space::Kernel | Space::Both, _) => TRAP | EXCLUDE_USER_CALLERS,
    };
    let attributes = Attributes {
        period,
        flags: source.attributes.flags | flags,
        sample_type: SAMPLE_USER_REGISTERS | if options.space == Space::User { 0 } else { SAMPLE_CALLERS },
        user_registers: SampledRegisters::mask(0),
        ..source.attributes
    };
    let mut counting =
        Counting { attributes, is_weighted: false, skips_signal_returns: source.is_every_system_call };
    refusal::check_system(&counting, options.engine, name)?;
    counters::lower_precision_to_fit(&mut counting);
    let base = base(options, Measure::Events, HOUSEKEEPING_NS)?;
    Ok(Settings { unit: Unit::Count, sample_value: period, counting, ..base })
}
