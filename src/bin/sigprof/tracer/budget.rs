//! Shares locked memory out among the rings of threads, not knowing how many will come.

use crate::outside::limits;

pub const MIN_RING_BYTES: usize = 16 << 10;
pub const MAX_RING_BYTES: usize = 1 << 30;
const DEFAULT_RING_BYTES: usize = 4 << 20;
/// Even where there is no limit. Threads beyond it get the smallest ring.
const MAX_TOTAL_BYTES: usize = 1 << 30;
/// A ring of the default size leaves room for at least this many of its size, itself included.
const HEADROOM: usize = 4;
const CAP_IPC_LOCK: u32 = 14;

pub struct Budget {
    asked_bytes: Option<usize>,
    total_bytes: usize,
}

impl Budget {
    /// `spent_bytes` are locked already.
    pub fn new(asked_bytes: Option<usize>, spent_bytes: usize) -> Self {
        let limit = limits::lockable_bytes().filter(|_| !is_exempt());
        let left = limit.map_or(usize::MAX, |limit| (limit as usize).saturating_sub(spent_bytes));
        Self { asked_bytes, total_bytes: left.min(MAX_TOTAL_BYTES.max(asked_bytes.unwrap_or(0) * HEADROOM)) }
    }

    pub fn full_ring_bytes(&self) -> usize {
        self.asked_bytes.unwrap_or(DEFAULT_RING_BYTES)
    }

    /// For the next of `waiting` threads. It is only a first try, since the user's other recordings count too.
    pub fn ring_bytes(&self, used_bytes: usize, waiting: usize) -> usize {
        let shares = waiting + if self.asked_bytes.is_some() { 0 } else { HEADROOM - 1 };
        let share = self.total_bytes.saturating_sub(used_bytes) / shares;
        1 << share.clamp(MIN_RING_BYTES, self.full_ring_bytes()).ilog2()
    }
}

fn is_exempt() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let capabilities =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("CapEff:")?.trim(), 16).ok());
    capabilities.is_some_and(|bits| bits & 1 << CAP_IPC_LOCK != 0)
        || limits::kernel_setting("perf_event_paranoid").is_some_and(|level| level < 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn early_threads_leave_room_for_later_ones_unless_a_size_was_asked_for() {
        let (usual, asked) = (Budget { asked_bytes: None, total_bytes: 8 << 20 }, Some(8 << 20));
        assert_eq!(usual.ring_bytes(0, 1), 2 << 20);
        assert_eq!(usual.ring_bytes(0, 100), 64 << 10);
        assert_eq!(usual.ring_bytes(9 << 20, 1), MIN_RING_BYTES);
        assert_eq!(Budget { asked_bytes: asked, ..usual }.ring_bytes(0, 1), 8 << 20);
        assert_eq!(Budget { total_bytes: 1 << 30, ..usual }.ring_bytes(0, 1), DEFAULT_RING_BYTES);
    }
}
