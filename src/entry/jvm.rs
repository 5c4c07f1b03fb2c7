//! What a Java virtual machine calls: an agent's two entry points, and one function of its own that we stand in front of.

use super::boundary::guarded;
use super::program;
use crate::endpoint;
use crate::error::{Error, Quoted};
use crate::loader;
use crate::options::{Options, is_key};
use crate::sampler::events;
use crate::session::runtime::jvm::{self, Jni, Vm};
use crate::session::stderr::Stderr;
use crate::session::{control, explained, other_copy, prepare};
use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

type Agent = unsafe extern "C" fn(Vm, *const c_char, bool) -> c_int;

/// For `-agentpath`. An error would end the machine, so as with bad variables the program runs unprofiled.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Agent_OnLoad(vm: Vm, options: *const c_char, _reserved: usize) -> c_int {
    // SAFETY: the machine's arguments.
    unsafe { profiler_private_agent(vm, options, false) };
    0
}

/// For `jcmd PID JVMTI.agent_load`, which prints the result.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn Agent_OnAttach(vm: Vm, options: *const c_char, _reserved: usize) -> c_int {
    // SAFETY: the machine's arguments.
    unsafe { profiler_private_agent(vm, options, true) }
}

/// A second copy of the library calls the first one's. That one's `Agent_OnLoad` may be another agent's, which linked it.
///
/// # Safety
/// The machine has called an agent with these arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_private_agent(vm: Vm, options: *const c_char, is_from_jcmd: bool) -> c_int {
    // SAFETY: the other copy's function has this one's type, and the options are a C string or NULL.
    let text = unsafe {
        if let Some(other) = other_copy::function(c"profiler_private_agent") {
            return std::mem::transmute::<usize, Agent>(other)(vm, options, is_from_jcmd);
        }
        options.as_ref().map_or(c"", |options| CStr::from_ptr(options)).to_bytes()
    };
    let outcome = guarded(|| match Command::parse(text, is_from_jcmd)? {
        Command::Start(options) => {
            let is_idle = options.listen.is_some() && !options.wants_profile();
            let join = || {
                // SAFETY: the machine is calling an agent.
                let outcome = prepare().and_then(|_| unsafe { jvm::join(vm) });
                outcome.unwrap_or_else(|error| Stderr::now().warn(error));
            };
            if !is_idle {
                join();
            }
            program::start(&options)?;
            if is_idle && !jvm::postpone(vm) {
                join();
            }
            Ok(())
        }
        Command::Flush => explained(control::flush(None)),
        Command::Stop => explained(program::stop_latest()),
    });
    outcome.map_or_else(
        |error| {
            Stderr::now().warn(&error);
            -error.errno()
        },
        |()| 0,
    )
}

enum Command {
    Start(Box<Options>),
    Flush,
    Stop,
}

impl Command {
    /// The first item may be `start`, `flush` or `stop`.
    fn parse(text: &[u8], is_from_jcmd: bool) -> Result<Self, Error> {
        let mut items = text.splitn(2, |&byte| byte == b',').map(<[u8]>::trim_ascii);
        let (first, rest) = (items.next().unwrap_or_default(), items.next().unwrap_or_default());
        let options = match (&*first.to_ascii_lowercase(), rest) {
            (b"flush", b"") => return Ok(Self::Flush),
            (b"stop", b"") => return Ok(Self::Stop),
            (b"flush" | b"stop", _) => {
                return Err(Error::invalid(format!(
                    "{} takes no options; give them to start",
                    Quoted(first)
                )));
            }
            (b"start", _) => rest,
            _ => text,
        };
        let last = options.rsplit(|&byte| byte == b',').next().unwrap_or_default().trim_ascii();
        if is_from_jcmd && !options.contains(&b'=') && is_key(last) {
            return Err(Error::invalid(format!(
                "jcmd cut the options after {}; put them in two kinds of quotes: '\"file=cpu.pb.gz\"'",
                Quoted(last)
            )));
        }
        Ok(Self::Start(Options::parse(options)?.into()))
    }
}

/// How a preloaded library learns of a machine. The `java` launcher calls this first thing, and every class loader
/// does before it loads a class. Unlike `JAVA_TOOL_OPTIONS`, that prints nothing and adds no argument.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn JVM_FindClassFromBootLoader(jni: Jni, name: *const c_char) -> usize {
    static REAL: AtomicUsize = AtomicUsize::new(0);
    if (events::any_running() || endpoint::is_open()) && !jvm::is_joined() {
        // The program's stderr is not for our errors.
        let _ = guarded(|| {
            let vm = jni.vm().filter(|&vm| !jvm::postpone(vm));
            // SAFETY: a thread of the machine is calling from native code.
            vm.map_or(Ok(()), |vm| unsafe { jvm::join(vm) })
        });
    }
    if REAL.load(Relaxed) == 0 {
        REAL.store(real_find_class(), Relaxed);
    }
    // SAFETY: that is its type, and these are the machine's arguments.
    unsafe {
        let real = std::mem::transmute::<usize, Option<unsafe extern "C" fn(Jni, *const c_char) -> usize>>(
            REAL.load(Relaxed),
        );
        real.map_or(0, |real| real(jni, name))
    }
}

/// A program that embeds the machine may have loaded it where `RTLD_NEXT` does not look.
fn real_find_class() -> usize {
    const NAME: &CStr = c"JVM_FindClassFromBootLoader";
    match loader::symbol_in(libc::RTLD_NEXT, NAME) as usize {
        // SAFETY: no code runs.
        0 => match unsafe { libc::dlopen(c"libjvm.so".as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) } {
            handle if handle.is_null() => 0,
            handle => loader::symbol_in(handle, NAME) as usize,
        },
        address => address,
    }
}
