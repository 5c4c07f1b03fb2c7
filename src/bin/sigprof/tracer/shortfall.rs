//! How many threads were traced less than was asked, and why.

use crate::terminal::{counted, quantity};
use nix::errno::Errno;
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Shortfall {
    /// By the kernel's error number.
    pub untraced: BTreeMap<i32, u64>,
    pub unwatched: BTreeMap<i32, u64>,
    pub shrunk: u64,
    pub least_ring_bytes: Option<usize>,
    pub forgotten: u64,
}

pub fn noted<T>(result: nix::Result<T>, failures: &mut BTreeMap<i32, u64>) -> Option<T> {
    result.inspect_err(|&errno| *failures.entry(errno as i32).or_default() += 1).ok()
}

impl Shortfall {
    pub fn notes(&self) -> Vec<String> {
        let threads = |count| counted(count, "thread", "threads");
        let failed = |what: &str, (&errno, &count): (&i32, &u64)| {
            format!("{} {what}: {}", threads(count), cause(errno))
        };
        let untraced = self.untraced.iter().map(|failure| failed("could not be traced", failure));
        // One that had ended is among those above.
        let unwatched = self.unwatched.iter().filter(|&(&errno, _)| errno != libc::ESRCH);
        let shrunk = self.least_ring_bytes.map(|bytes| {
            let (threads, least) = (threads(self.shrunk), quantity(bytes as u64, "bytes"));
            format!(
                "{threads} had a smaller ring, down to {least}, for want of locked memory; see `ulimit -l`"
            )
        });
        let forgotten = (self.forgotten != 0)
            .then(|| format!("{} ended too long before the snapshot to be in it", threads(self.forgotten)));
        let unwatched = unwatched.map(|failure| failed("could not be watched for the trigger", failure));
        untraced.chain(unwatched).chain(shrunk).chain(forgotten).collect()
    }
}

fn cause(errno: i32) -> &'static str {
    match Errno::from_raw(errno) {
        Errno::ESRCH => "ended too soon",
        Errno::ENOMEM => "there is too little locked memory; raise `ulimit -l`",
        Errno::EMFILE => "there are too few descriptors; raise `ulimit -Hn`",
        Errno::EACCES | Errno::EPERM => "there is no permission, as for a process that is not dumpable",
        Errno::EBUSY => "another tracer is in the way",
        Errno::ENOSPC => "no debug register is free",
        other => other.desc(),
    }
}
