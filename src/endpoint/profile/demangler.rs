//! Demangles a file's symbols within a time limit.
//!
//! cpp_demangle backtracks, so that a bad symbol of 100 bytes can take hours, and it has no way to be stopped.
//! So it reads from pages of their own, and a watchdog has the kernel blank those. Each branch then fails at once.

use super::contain::contained;
use crate::sampler::os::clock::{Clock, NANOS_PER_SECOND};
use crate::sampler::os::{memory, process};
use crate::session::service::{self, Service};
use crate::shared::demangle;
use once_cell::unsync::OnceCell;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

/// In CPU time, for one symbol and for all of a module's. Past either, a symbol is shown as it is.
const SYMBOL_NS: u64 = 20_000_000;
const MODULE_NS: u64 = 2 * NANOS_PER_SECOND;
const LOOK_EVERY: Duration = Duration::from_millis(10);
const INPUT_BYTES: usize = 64 << 10;
/// The host's thread-local variables come out of it.
const STACK_BYTES: usize = 8 << 20;

pub struct Demangler {
    demangle: fn(&str) -> String,
    began_ns: u64,
    /// Started at the first C++ symbol. None if that failed.
    watchdog: OnceCell<Option<Watchdog>>,
}

impl Demangler {
    pub fn new(is_go: bool) -> Self {
        let demangle = if is_go { demangle::in_go_program } else { demangle::function_name };
        Self { demangle, began_ns: Clock::THREAD.now_ns(), watchdog: OnceCell::new() }
    }

    /// None if the symbol must stand for itself.
    pub fn name(&mut self, symbol: &str) -> Option<String> {
        let (demangle, now_ns) = (self.demangle, Clock::THREAD.now_ns());
        (now_ns - self.began_ns < MODULE_NS).then_some(())?;
        if !symbol.starts_with("_Z") {
            return contained(|| demangle(symbol));
        }
        self.watchdog.get_or_init(Watchdog::start);
        // Blanking any other text could break a character.
        let watchdog = self.watchdog.get_mut()?.as_mut().filter(|_| symbol.is_ascii())?;
        watchdog.run(symbol, now_ns + SYMBOL_NS, demangle)
    }
}

#[derive(Default)]
struct Orders {
    /// On the worker's CPU clock, while it reads the input. The watchdog takes it when it blanks that.
    deadline_ns: Option<u64>,
    is_dismissed: bool,
}

#[derive(Default)]
struct Board(Mutex<Orders>, Condvar);

impl Board {
    fn orders(&self) -> MutexGuard<'_, Orders> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn watch(&self, input: usize, worker: Clock) {
        let mut orders = self.orders();
        while !orders.is_dismissed {
            if orders.deadline_ns.take_if(|deadline_ns| worker.now_ns() > *deadline_ns).is_some() {
                // SAFETY: the pages are the input's alone, and outlive this thread. See `Watchdog::run`.
                unsafe { memory::discard(input, INPUT_BYTES) };
            }
            orders = self.1.wait_timeout(orders, LOOK_EVERY).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

/// It belongs to the thread that started it.
struct Watchdog {
    input: usize,
    board: Arc<Board>,
    thread: Option<Service>,
}

impl Watchdog {
    fn start() -> Option<Self> {
        let (input, worker) = (memory::map(INPUT_BYTES).ok()?, Clock::of_thread(process::tid()));
        let mut watchdog = Self { input, board: Arc::default(), thread: None };
        let board = watchdog.board.clone();
        watchdog.thread =
            Some(service::spawn(c"sigprof-limit", STACK_BYTES, move || board.watch(input, worker)).ok()?);
        Some(watchdog)
    }

    fn run(&mut self, symbol: &str, deadline_ns: u64, demangle: fn(&str) -> String) -> Option<String> {
        // SAFETY: the mapping is ours, and with no deadline the watchdog leaves it alone.
        let input = unsafe { std::slice::from_raw_parts_mut(self.input as *mut u8, INPUT_BYTES) };
        let input = input.get_mut(..symbol.len())?;
        input.copy_from_slice(symbol.as_bytes());
        let text = str::from_utf8(input).ok()?;
        self.board.orders().deadline_ns = Some(deadline_ns);
        // As with a mapped file, the text can change under this borrow, which Rust's rules do not provide for.
        // It keeps its length and stays ASCII, only safe code reads it, and the result is then thrown away.
        let name = contained(|| demangle(text));
        self.board.orders().deadline_ns.take().and(name)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.board.orders().is_dismissed = true;
        self.board.1.notify_one();
        if let Some(thread) = self.thread.take() {
            thread.join(None);
        }
        // SAFETY: nothing refers to the mapping now.
        unsafe { libc::munmap(self.input as *mut libc::c_void, INPUT_BYTES) };
    }
}
