//! A request for the heap or for locks. Those are summed all the time, so it only reads the depot.

use super::response::{Response, Status};
use crate::base::event::Weight;
use crate::base::hooks::Kind;
use crate::sampler::depot::{self, Amount, Stack, StackId};
use crate::sampler::hooks;
use crate::sampler::threads::fallibly;
use std::time::{Instant, SystemTime};

/// What each of Go's paths shows.
#[derive(Clone, Copy)]
pub struct View {
    pub kind: Kind,
    /// The index of the sample type that readers show.
    pub default: usize,
}

/// The sums of each stack when a request began, by its id. With none, it is for all the time so far.
pub struct Sums {
    pub view: View,
    pub started: SystemTime,
    pub began: Option<Instant>,
    earlier: Vec<[Amount; 2]>,
}

impl View {
    pub fn of_path(path: &str) -> Option<Self> {
        let (kind, default) = match path.strip_prefix("/debug/pprof/")? {
            "heap" => (Kind::Allocation, 3),
            "allocs" => (Kind::Allocation, 1),
            "block" => (Kind::Wait, 1),
            "mutex" => (Kind::Release, 1),
            _ => return None,
        };
        Some(Self { kind, default })
    }

    pub fn check(self) -> Result<(), Response> {
        let (what, key) =
            if self.kind == Kind::Allocation { ("the heap is", "heap") } else { ("locks are", "locks") };
        hooks::running().has(self.kind).then_some(()).ok_or_else(|| {
            let message = format!("{what} not being profiled; start the program with {key}=on, as in SIGPROF=listen=6060,{key}=on");
            Response::error(Status::NOT_FOUND, message)
        })
    }
}

fn sums_of(stack: &Stack) -> [Amount; 2] {
    [stack.total.get(), stack.live()]
}

impl Sums {
    pub fn so_far(view: View) -> Self {
        Self { view, started: SystemTime::now(), began: None, earlier: Vec::new() }
    }

    /// None if memory is short.
    pub fn from_now(view: View) -> Option<Self> {
        let (mut earlier, count) = (Vec::new(), depot::count());
        fallibly(|| earlier.try_reserve_exact(count)).ok()?;
        earlier.extend((0..count).map(|id| StackId(id as u32).stack().map(sums_of).unwrap_or_default()));
        Some(Self { began: Some(Instant::now()), earlier, ..Self::so_far(view) })
    }

    /// What each stack has gained: in all, and then in what is live. One that has shrunk has gained nothing.
    pub fn gains(&self) -> impl Iterator<Item = (StackId, [Weight; 2])> {
        depot::all().filter(|&(_, kind, _)| kind == self.view.kind).filter_map(|(id, _, stack)| {
            let (now, earlier) =
                (sums_of(stack), self.earlier.get(id.0 as usize).copied().unwrap_or_default());
            let gains = [0, 1].map(|index| now[index].plus(earlier[index].negated()).rounded());
            (gains != [Weight::default(); 2]).then_some((id, gains))
        })
    }
}
