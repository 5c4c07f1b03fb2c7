//! What a program did, instruction by instruction.

use super::opcodes::Kind;
use super::symbols::{Binary, Symbol, hex};
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Task {
    pub pid: u32,
    pub tid: u32,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub address: u64,
    pub symbol: &'static Symbol,
}

#[derive(Clone, Copy)]
pub struct Step {
    pub kind: Kind,
    pub at: Instruction,
    /// Where it went. For a system call, the same as `at`.
    pub to: Instruction,
    /// Before it ran.
    pub stack_pointer: u64,
    /// What a call pushed. None if it went just there, which neither the processor nor a person counts as a call.
    pub return_address: Option<u64>,
}

pub enum Action {
    Step(Step),
    /// The next step is the first of a handler.
    Signal,
    Map(Mapping),
    Fork(Task),
    Exec(String),
    Exit,
}

pub struct Run {
    /// Of all threads, in an order that keeps causes before effects.
    pub actions: Vec<(Task, Action)>,
    /// The name and mappings of a program that was already running.
    pub attached: Option<(String, Vec<Mapping>)>,
    pub vdso: Vec<u8>,
}

impl Run {
    pub fn steps(&self) -> impl Iterator<Item = (Task, &Step)> {
        self.actions.iter().filter_map(|(task, action)| match action {
            Action::Step(step) => Some((*task, step)),
            _ => None,
        })
    }

    pub fn mappings(&self) -> impl Iterator<Item = &Mapping> {
        let later = self.actions.iter().filter_map(|(_, action)| match action {
            Action::Map(mapping) => Some(mapping),
            _ => None,
        });
        self.attached.iter().flat_map(|(_, mappings)| mappings).chain(later)
    }

    /// With the actions from the first call of `one_round` to the second taken `rounds` times.
    pub fn repeated(&self, rounds: usize) -> impl Iterator<Item = &(Task, Action)> {
        let is_call =
            |step: &Step| step.kind == Kind::Call && step.to.symbol.names.contains(&"one_round".into());
        let mut calls = (0..self.actions.len())
            .filter(|&at| matches!(&self.actions[at].1, Action::Step(step) if is_call(step)));
        let round = if rounds == 1 { 0..0 } else { calls.next().unwrap()..calls.next().unwrap() };
        let (before, after) = (&self.actions[..round.start], &self.actions[round.end..]);
        before.iter().chain(std::iter::repeat_n(&self.actions[round], rounds).flatten()).chain(after)
    }
}

/// An executable one.
#[derive(Clone)]
pub struct Mapping {
    pub start: u64,
    pub end: u64,
    pub offset: u64,
    pub device: [u32; 2],
    pub inode: u64,
    pub path: String,
    pub binary: &'static Binary,
}

impl Mapping {
    /// Leaves a copy of the vDSO in `vdso`.
    pub fn all_of(tid: u32, vdso: &mut Vec<u8>) -> Vec<Self> {
        let text = fs::read_to_string(format!("/proc/{tid}/maps")).unwrap();
        let rows = text.lines().map(|line| line.splitn(6, ' ').map(str::trim).collect::<Vec<_>>());
        let parse = |row: Vec<&str>| {
            let ((start, end), (major, minor)) =
                (row[0].split_once('-').unwrap(), row[3].split_once(':').unwrap());
            let (start, end, path) = (hex(start), hex(end), row[5]);
            let binary = if path == "[vdso]" {
                vdso.resize((end - start) as usize, 0);
                File::open(format!("/proc/{tid}/mem")).unwrap().read_exact_at(vdso, start).unwrap();
                let copy = tempfile::NamedTempFile::new().unwrap();
                fs::write(&copy, &vdso).unwrap();
                Binary::read(copy.path(), path)
            } else {
                Binary::read(Path::new(path), path)
            };
            let (device, inode) = ([hex(major) as u32, hex(minor) as u32], row[4].parse().unwrap());
            Self { start, end, offset: hex(row[2]), device, inode, path: path.into(), binary }
        };
        rows.filter(|row| row[1].contains('x') && row[5] != "[vsyscall]").map(parse).collect()
    }

    pub fn place(&self, address: u64) -> Option<Instruction> {
        let symbol = || self.binary.symbol_at(address - self.start + self.offset);
        (self.start..self.end).contains(&address).then(|| Instruction { address, symbol: symbol() })
    }
}
