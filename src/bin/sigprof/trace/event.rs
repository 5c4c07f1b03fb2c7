//! What a trace says that a thread did.

use super::functions::FunctionId;
use crate::perf::record::Task;

#[derive(Clone, Copy, Debug)]
pub struct Event {
    pub kind: Kind,
    pub task: Task,
    /// On the clock of perf's records, at the latest timing packet. 0 if there has been none.
    pub time_ns: u64,
    /// Where control went or, if that is outside the trace, where it left.
    pub address: u64,
    /// At that address.
    pub function: FunctionId,
    pub is_entry: bool,
    /// Run since the thread's last event, with the one that made this.
    pub instructions: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Call {
        return_address: u64,
    },
    Return,
    /// Into another symbol.
    Jump {
        is_indirect: bool,
    },
    /// Into the next symbol, with no jump.
    FallThrough,
    Start {
        /// Differs from the thread's last one after `exec`, or if its id has been used again.
        life: u32,
    },
    End {
        /// The packets end here, so the thread went on unseen.
        is_cut: bool,
    },
    Syscall,
    /// What happened from here to the next start is not known.
    Error,
    /// The time has changed.
    Tick,
}

impl Kind {
    /// None for those that only stacks need.
    pub fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Call { .. } => "call",
            Self::Return => "return",
            Self::Jump { .. } => "jump",
            Self::Start { .. } => "start",
            Self::End { .. } => "end",
            Self::Syscall => "syscall",
            Self::Error => "error",
            Self::FallThrough | Self::Tick => return None,
        })
    }
}
