//! From a Go frame to its caller, across the runtime's switches of stack. `runtime/asm_amd64.s` has those.

use super::site::{Kind, Site};
use super::threads::{Goroutine, Thread};
use crate::base::arch::{Callee, Frame};
use crate::base::guess::Memory;

/// The most that `asmcgocall` takes from the system stack.
const C_CALL_BYTES: u64 = 80;

pub enum Next {
    Caller { frame: Frame, was_interrupted: bool },
    Root,
    Lost,
}

/// What one walk knows of its thread.
pub struct Switches {
    /// Words that may be the address of one of the thread's goroutines.
    hints: [u64; 2],
    thread: Option<Thread>,
}

impl Switches {
    pub fn new(hints: [u64; 2]) -> Self {
        Self { hints, thread: None }
    }

    pub fn next(
        &mut self,
        site: &Site,
        frame: Frame,
        was_interrupted: bool,
        memory: &mut impl Memory,
    ) -> Next {
        let switched_sp = match site.kind {
            Kind::Root => return Next::Root,
            Kind::Plain | Kind::Injected => {
                return Next::to(site.caller(frame, |at| memory.word(at)), site.kind == Kind::Injected);
            }
            Kind::CallFromC => return self.leave_callback(site, frame, memory),
            Kind::MoreStack => match self.thread(memory) {
                Some(Thread { current: None, .. }) => return Next::Root,
                Some(Thread { current: Some(Goroutine { sp, pc, .. }), system_sp })
                    if *system_sp == frame.sp =>
                {
                    // Both are cleared as the goroutine is resumed.
                    return Next::to((*sp != 0).then_some(Frame { pc: *pc, sp: *sp, ..frame }), false);
                }
                _ if was_interrupted => return Next::to(site.caller(frame, |at| memory.word(at)), false),
                _ => return Next::Lost,
            },
            Kind::SystemStack => self.goroutine_sp(frame, 0, memory),
            Kind::CallToC if was_interrupted => self.goroutine_sp(frame, C_CALL_BYTES, memory),
            Kind::CallToC => self.sp_before_c_call(frame, memory),
            Kind::MovesSp => None,
        };
        let caller = match switched_sp {
            Some(sp) => site.caller(Frame { sp, ..frame }, |at| memory.word(at)),
            None => by_own_call(site, frame, was_interrupted, memory),
        };
        Next::to(caller, false)
    }

    fn thread(&mut self, memory: &mut impl Memory) -> Option<&mut Thread> {
        if self.thread.is_none() {
            self.thread = core::mem::take(&mut self.hints).iter().find_map(|&hint| Thread::of(hint, memory));
        }
        self.thread.as_mut()
    }

    /// Where the goroutine left its stack, if the frame is within `bytes` of where the system stack took over.
    fn goroutine_sp(&mut self, frame: Frame, bytes: u64, memory: &mut impl Memory) -> Option<u64> {
        let thread = self.thread(memory).filter(|thread| thread.system_sp.wrapping_sub(frame.sp) <= bytes)?;
        Some(thread.current.as_ref()?.sp)
    }

    /// `asmcgocall` saves the goroutine and the depth of its stack, which may move meanwhile.
    /// If it was on the system stack already, it saves 0 and the stack pointer.
    fn sp_before_c_call(&mut self, frame: Frame, memory: &mut impl Memory) -> Option<u64> {
        // The versions that call through a landing pad have a smaller frame.
        let slot = frame.sp.wrapping_add(if memory.callee(frame.pc)? == Callee::Unknown { 40 } else { 0 });
        let (depth, address) = (memory.word(slot)?, memory.word(slot.wrapping_add(8))?);
        if address == 0 {
            return Some(depth).filter(|sp| sp.wrapping_sub(frame.sp) <= C_CALL_BYTES);
        }
        let stack = Goroutine::at(address, memory)?.stack;
        self.hints[0] = address;
        Some(stack.end.wrapping_sub(depth)).filter(|sp| stack.contains(sp))
    }

    /// `cgocallback` has a frame on each stack. The one on the system stack leads to the C code that called it.
    fn leave_callback(&mut self, site: &Site, frame: Frame, memory: &mut impl Memory) -> Next {
        let is_switched =
            |thread: &&mut Thread| thread.current.as_ref().is_some_and(|it| it.stack.contains(&frame.sp));
        let Some(thread) = self.thread(memory).filter(is_switched) else {
            // The other one skips the C code, and returns to where no call was made.
            return Next::to(site.caller(frame, |at| memory.word(at)), true);
        };
        let sp = thread.system_sp;
        // That frame begins with the value for the callback before it.
        thread.system_sp = memory.word(sp).unwrap_or(0);
        Next::to(site.caller(Frame { sp, ..frame }, |at| memory.word(at)), false)
    }
}

impl Next {
    fn to(caller: Option<Frame>, was_interrupted: bool) -> Self {
        caller.map_or(Self::Lost, |frame| Self::Caller { frame, was_interrupted })
    }
}

/// For a function that may or may not have set the stack pointer yet. Its return address follows a call of it.
fn by_own_call(site: &Site, frame: Frame, was_interrupted: bool, memory: &mut impl Memory) -> Option<Frame> {
    let by_fp = site.has_record().then(|| Frame::from_record(frame.fp, |at| memory.word(at))).flatten();
    // A call may be made on the other stack, where any word can be stale.
    let by_sp = was_interrupted.then(|| site.caller(frame, |at| memory.word(at))).flatten();
    let own_call = Some(Callee::At(site.function_start(frame.pc)));
    [by_fp, by_sp].into_iter().flatten().find(|caller| memory.callee(caller.pc) == own_call)
}
