//! Single-steps a program with ptrace, with its threads and children.

use super::opcodes::{Kind, classify};
use super::run::{Action, Instruction, Mapping, Run, Step, Task};
use crate::support::Workspace;
use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A thread's steps enter the run this many at a time, so that threads take turns as on few CPUs.
const SLICE_STEPS: usize = 150;

#[derive(Clone, Copy, PartialEq)]
pub enum Begin {
    AtExec,
    /// At the program's `int3`, before which it must have one thread.
    AtMarker,
}

/// Builds a file of tests/programs/trace where it outlives the test, since tests share their runs.
pub fn build(file: &str, output: &str, flags: &[&str]) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("trace");
    fs::create_dir_all(&folder).unwrap();
    Workspace::new().compile(
        &format!("tests/programs/trace/{file}"),
        folder.join(output).to_str().unwrap(),
        flags,
    )
}

#[derive(Default)]
struct Thread {
    task: Task,
    /// The instruction that it was told to run.
    pending: Option<Step>,
    slice: Vec<Action>,
}

struct Stepper {
    run: Run,
    threads: HashMap<u32, Thread>,
    mappings: HashMap<u32, Vec<Mapping>>,
    /// New threads that stopped before their parent told of them.
    early: HashSet<u32>,
}

impl Run {
    /// The program must exit with 0.
    pub fn of(program: &Path, arguments: &[&str], begin: Begin) -> Self {
        let mut command = Command::new(program);
        command.args(arguments).env_clear();
        // SAFETY: the closure makes one system call.
        unsafe { command.pre_exec(|| Ok(_ = libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0))) };
        let pid = command.spawn().unwrap().id();
        wait();
        let follow = libc::PTRACE_O_TRACECLONE | libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEEXEC;
        request(libc::PTRACE_SETOPTIONS, pid, 0, (follow | libc::PTRACE_O_EXITKILL) as u64);

        let run = Self { actions: Vec::new(), attached: None, vdso: Vec::new() };
        let mut stepper =
            Stepper { run, threads: HashMap::new(), mappings: HashMap::new(), early: HashSet::new() };
        stepper.threads.insert(pid, Thread { task: Task { pid, tid: pid }, ..Thread::default() });
        if begin == Begin::AtMarker {
            request(libc::PTRACE_CONT, pid, 0, 0);
            assert_eq!(wait().1 >> 8, libc::SIGTRAP, "{program:?} did not reach its marker");
            let mappings = Mapping::all_of(pid, &mut stepper.run.vdso);
            stepper.mappings.insert(pid, mappings.clone());
            stepper.run.attached = Some((name_of(pid), mappings));
        } else {
            stepper.note(pid, Action::Exec(name_of(pid)));
        }
        stepper.advance(pid);
        while !stepper.threads.is_empty() {
            let (tid, status) = wait();
            stepper.handle(tid, status);
        }
        stepper.run
    }
}

impl Stepper {
    fn handle(&mut self, tid: u32, status: i32) {
        let Some(thread) = self.threads.get_mut(&tid) else {
            self.early.insert(tid);
            return;
        };
        if !libc::WIFSTOPPED(status) {
            assert_eq!(status, 0, "the stepped program failed");
            self.finish_system_call(tid);
            self.note(tid, Action::Exit);
            self.threads.remove(&tid);
            return;
        }
        match (status >> 16, libc::WSTOPSIG(status)) {
            (0, libc::SIGTRAP | libc::SIGSTOP) => self.advance(tid),
            // Nobody handles it, and nobody would see it but for ptrace.
            (0, libc::SIGCHLD) => _ = request(libc::PTRACE_SINGLESTEP, tid, 0, 0),
            // The next stop is before the first instruction of the handler.
            (0, signal) => {
                thread.pending = None;
                self.note(tid, Action::Signal);
                request(libc::PTRACE_SINGLESTEP, tid, 0, signal as u64);
            }
            // The next stop is at the end of the same system call.
            (event, _) => {
                let parent = thread.task;
                self.finish_system_call(tid);
                if event == libc::PTRACE_EVENT_EXEC {
                    self.mappings.remove(&parent.pid);
                    self.note(tid, Action::Exec(name_of(tid)));
                } else {
                    self.add_child(parent, event == libc::PTRACE_EVENT_CLONE);
                }
                request(libc::PTRACE_SINGLESTEP, tid, 0, 0);
            }
        }
    }

    fn add_child(&mut self, parent: Task, is_thread: bool) {
        let mut message = 0_u64;
        request(libc::PTRACE_GETEVENTMSG, parent.tid, 0, &raw mut message as u64);
        let tid = message as u32;
        let task = Task { pid: if is_thread { parent.pid } else { tid }, tid };
        self.note(parent.tid, Action::Fork(task));
        self.mappings.insert(task.pid, self.mappings[&parent.pid].clone());
        self.threads.insert(tid, Thread { task, ..Thread::default() });
        if self.early.remove(&tid) {
            self.advance(tid);
        }
    }

    fn finish_system_call(&mut self, tid: u32) {
        let pending = self.threads.get_mut(&tid).unwrap().pending.take();
        self.note(tid, Action::Step(pending.filter(|step| step.kind == Kind::Syscall).unwrap()));
    }

    /// Notes the instruction that a thread has run, and lets it run the next.
    fn advance(&mut self, tid: u32) {
        // SAFETY: it is plain integers.
        let mut registers: libc::user_regs_struct = unsafe { std::mem::zeroed() };
        request(libc::PTRACE_GETREGS, tid, 0, &raw mut registers as u64);
        // The kernel is about to step back and make an interrupted system call again.
        let restarts = registers.orig_rax as i64 >= 0 && (-516..=-512).contains(&(registers.rax as i64));
        let address = registers.rip - if restarts { 2 } else { 0 };
        let Thread { task, pending, .. } = self.threads[&tid];
        if pending.is_some_and(|step| step.kind == Kind::Syscall) {
            self.finish_system_call(tid);
        }
        if pending.is_none_or(|step| step.kind == Kind::Syscall) {
            self.note_new_mappings(task);
        }
        let here = self.mappings[&task.pid].iter().find_map(|mapping| mapping.place(address)).unwrap();
        if let Some(step) = pending {
            self.finish(tid, step, here, registers.rsp);
        }
        let kind = classify(&peek(tid, address).to_le_bytes());
        let step = Step { kind, at: here, to: here, stack_pointer: registers.rsp, return_address: None };
        self.threads.get_mut(&tid).unwrap().pending = Some(step);
        request(libc::PTRACE_SINGLESTEP, tid, 0, 0);
    }

    fn finish(&mut self, tid: u32, mut step: Step, to: Instruction, stack_pointer: u64) {
        match (step.kind, to.address.wrapping_sub(step.at.address)) {
            // A string instruction with `rep` stops after each round, and is one instruction.
            (Kind::Syscall, _) | (Kind::Plain, 0) => return,
            (Kind::Plain, 16..) => panic!("an unknown branch at {:#x}", step.at.address),
            (Kind::Call | Kind::IndirectCall, _) => {
                step.return_address = Some(peek(tid, stack_pointer)).filter(|&pushed| pushed != to.address);
            }
            _ => {}
        }
        self.note(tid, Action::Step(Step { to, ..step }));
    }

    fn note_new_mappings(&mut self, task: Task) {
        let now = Mapping::all_of(task.tid, &mut self.run.vdso);
        let before = self.mappings.insert(task.pid, now.clone()).unwrap_or_default();
        for mapping in now {
            if !before
                .iter()
                .any(|old| (old.start, old.end, &old.path) == (mapping.start, mapping.end, &mapping.path))
            {
                self.note(task.tid, Action::Map(mapping));
            }
        }
    }

    fn note(&mut self, tid: u32, action: Action) {
        let thread = self.threads.get_mut(&tid).unwrap();
        let may_wait = matches!(action, Action::Step(step) if step.kind != Kind::Syscall);
        thread.slice.push(action);
        if !may_wait || thread.slice.len() == SLICE_STEPS {
            self.run.actions.extend(thread.slice.drain(..).map(|action| (thread.task, action)));
        }
    }
}

fn name_of(tid: u32) -> String {
    fs::read_to_string(format!("/proc/{tid}/comm")).unwrap().trim().into()
}

/// For a child of this thread, and not of another test.
fn wait() -> (u32, i32) {
    let mut status = 0;
    // SAFETY: `status` outlives the call.
    let tid = unsafe { libc::waitpid(-1, &mut status, libc::__WALL | libc::__WNOTHREAD) };
    (tid.try_into().expect("no child is left"), status)
}

fn peek(tid: u32, address: u64) -> u64 {
    request(libc::PTRACE_PEEKTEXT, tid, address, 0)
}

fn request(request: libc::c_uint, tid: u32, address: u64, data: u64) -> u64 {
    // SAFETY: where a request writes to `data`, the caller points it at a value of the right type.
    unsafe { libc::ptrace(request, tid, address, data) as u64 }
}
