//! One thread's stack. A trace has no stack pointer, so this goes by return addresses and symbols.

use crate::trace::event::{Event, Kind};
use crate::trace::functions::{FunctionId, Functions, Role};

/// A deeper stack starts again with unknown callers.
const MAX_DEPTH: usize = 10_000;
/// The kernel restarts a system call by going back so far.
const SYSCALL_BYTES: u64 = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Change {
    Enter(FunctionId),
    Leave,
    /// The stack stays as it is until `Resume`.
    Pause(Absence),
    Resume,
    /// The frames have been left, and what follows is not known.
    Gap,
    /// The stack is empty, and starts again with unknown callers.
    Begin,
    /// The stack is empty, and this function has turned out to be beneath all since `Begin`.
    Reveal(FunctionId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Absence {
    Syscall,
    /// An interrupt, a page fault or an address filter.
    Untraced,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// It was there before the trace saw it.
    Unknown,
    Call,
    /// A call into the middle of the caller, as in a retpoline.
    LocalCall,
    Signal,
}

#[derive(Clone, Copy)]
struct Frame {
    function: FunctionId,
    origin: Origin,
    /// Where the frame beneath goes on.
    return_address: u64,
    /// Where its last `setjmp` returned to, or 0.
    landing: u64,
}

#[derive(Default)]
pub struct Stack {
    frames: Vec<Frame>,
    /// Since the last `Begin`.
    revealed: usize,
    life: u32,
    /// Where it should go on, while it is outside the trace.
    paused_at: Option<u64>,
    /// What the last event did.
    changes: Vec<Change>,
}

fn resumes(address: u64, paused_at: u64) -> bool {
    paused_at == address || paused_at.wrapping_sub(SYSCALL_BYTES) == address
}

impl Stack {
    pub fn follow(&mut self, event: &Event, functions: &Functions) -> &[Change] {
        self.changes.clear();
        let function = functions.get(event.function).whole;
        let event = &Event { function, is_entry: event.is_entry && function == event.function, ..*event };
        match event.kind {
            Kind::Start { life } => self.start(event, life),
            Kind::Error => self.give_up(Some(Change::Gap)),
            Kind::End { is_cut: true } => self.give_up(None),
            _ if self.frames.is_empty() => self.begin(function),
            Kind::End { .. } => self.pause(event.address, Absence::Untraced),
            Kind::Syscall => self.pause(event.address.wrapping_add(SYSCALL_BYTES), Absence::Syscall),
            Kind::Call { return_address } => self.call(event, return_address, functions),
            Kind::Return => self.go_back(event, functions),
            Kind::Jump { is_indirect: true } if !event.is_entry && !self.is_in(function) => {
                if !self.land(event, functions) {
                    self.replace(function);
                }
            }
            Kind::Jump { .. } | Kind::FallThrough => self.replace(function),
            Kind::Tick => {}
        }
        &self.changes
    }

    /// Ends the thread.
    pub fn finish(&mut self) -> &[Change] {
        self.changes.clear();
        self.give_up(None);
        &self.changes
    }

    fn start(&mut self, event: &Event, life: u32) {
        let is_same_life = std::mem::replace(&mut self.life, life) == life;
        let Some(paused_at) = self.end_pause().filter(|_| is_same_life) else {
            return self.begin(event.function);
        };
        let is_done = |frame: &Frame| match frame.origin {
            Origin::Signal => resumes(event.address, frame.return_address),
            _ => frame.return_address == event.address,
        };
        if resumes(event.address, paused_at) {
        } else if let Some(depth) = self.frames.iter().rposition(is_done) {
            self.leave_to(depth);
        } else if event.is_entry {
            self.enter(event.function, Origin::Signal, paused_at);
        } else {
            self.begin(event.function);
        }
    }

    fn call(&mut self, event: &Event, return_address: u64, functions: &Functions) {
        let Some(caller) = self.frames.last_mut() else { return };
        if functions.get(event.function).role == Role::Saves {
            caller.landing = return_address;
        }
        let is_local = caller.function == event.function && !event.is_entry;
        // Otherwise it only wants to know its address.
        if !is_local || event.address != return_address {
            self.enter(
                event.function,
                if is_local { Origin::LocalCall } else { Origin::Call },
                return_address,
            );
        }
    }

    fn go_back(&mut self, event: &Event, functions: &Functions) {
        let is_its_call =
            |frame: &Frame| frame.return_address == event.address && frame.origin != Origin::Unknown;
        if let Some(depth) = self.frames.iter().rposition(is_its_call) {
            self.leave_to(depth);
            return self.replace(event.function);
        }
        match self.frames.last().map_or(Origin::Unknown, |frame| frame.origin) {
            // To the code that makes the sigreturn call.
            Origin::Signal => self.replace(event.function),
            Origin::LocalCall => {
                self.leave_to(self.frames.len() - 1);
                self.replace(event.function);
            }
            _ if event.is_entry => self.replace(event.function),
            Origin::Unknown => self.reveal(event.function),
            // A coroutine's stack, unless it is an exception.
            Origin::Call if !self.land(event, functions) => self.begin(event.function),
            Origin::Call => {}
        }
    }

    /// Follows a `longjmp` or an exception. False if the event is neither.
    fn land(&mut self, event: &Event, functions: &Functions) -> bool {
        let role = |frame: &Frame| functions.get(frame.function).role;
        let unwinder =
            self.frames.iter().rposition(|it| matches!(role(it), Role::Unwinds | Role::GoesOnUnwinding));
        let callers = match unwinder {
            Some(depth) if role(&self.frames[depth]) == Role::GoesOnUnwinding => depth.saturating_sub(1),
            Some(depth) => depth,
            None => self.frames.len(),
        };
        let by_function =
            || self.frames[..callers].iter().rposition(|frame| frame.function == event.function);
        match self.frames.iter().rposition(|frame| frame.landing == event.address).or_else(by_function) {
            Some(depth) => self.leave_to(depth + 1),
            // Lazy binding jumps into the middle of a PLT, also on the way to such a function.
            None if unwinder.is_some() && !self.is_in_stub(functions) => self.reveal(event.function),
            None => return false,
        }
        true
    }

    fn is_in(&self, function: FunctionId) -> bool {
        self.frames.last().is_some_and(|frame| frame.function == function)
    }

    fn is_in_stub(&self, functions: &Functions) -> bool {
        self.frames
            .last()
            .is_some_and(|frame| functions.get(frame.function).function.symbol.ends_with("@plt"))
    }

    fn pause(&mut self, address: u64, absence: Absence) {
        self.end_pause();
        self.paused_at = Some(address);
        self.changes.push(Change::Pause(absence));
    }

    fn end_pause(&mut self) -> Option<u64> {
        self.paused_at.take().inspect(|_| self.changes.push(Change::Resume))
    }

    fn give_up(&mut self, mark: Option<Change>) {
        self.end_pause();
        self.leave_to(0);
        self.changes.extend(mark);
    }

    fn begin(&mut self, function: FunctionId) {
        self.give_up(Some(Change::Begin));
        self.revealed = 0;
        self.enter(function, Origin::Unknown, 0);
    }

    fn reveal(&mut self, function: FunctionId) {
        if self.revealed == MAX_DEPTH {
            return self.begin(function);
        }
        self.revealed += 1;
        self.give_up(Some(Change::Reveal(function)));
        self.frames.push(Frame { function, origin: Origin::Unknown, return_address: 0, landing: 0 });
    }

    fn enter(&mut self, function: FunctionId, origin: Origin, return_address: u64) {
        if self.frames.len() == MAX_DEPTH {
            return self.begin(function);
        }
        self.frames.push(Frame { function, origin, return_address, landing: 0 });
        self.changes.push(Change::Enter(function));
    }

    fn leave_to(&mut self, depth: usize) {
        self.changes.extend(self.frames.drain(depth..).map(|_| Change::Leave));
    }

    /// As a tail call does.
    fn replace(&mut self, function: FunctionId) {
        if let Some(frame) = self.frames.last_mut().filter(|frame| frame.function != function) {
            (frame.function, frame.landing) = (function, 0);
            self.changes.extend([Change::Leave, Change::Enter(function)]);
        }
    }
}
