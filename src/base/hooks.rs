//! What is measured by hooks, and not by signals: the heap and locks.

/// Which of them are on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hooks {
    /// The mean number of bytes between two sampled allocations.
    pub heap: Option<u64>,
    pub has_locks: bool,
}

/// What a stack did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Allocation,
    /// For a lock.
    Wait,
    /// Of a lock that others were waiting for.
    Release,
}

/// Two sample types: a count and its amount, as Go names them.
#[derive(PartialEq)]
pub struct Pair {
    pub count: &'static str,
    pub amount: &'static str,
    /// Of the amount.
    pub unit: &'static str,
    /// What is counted: one, and many.
    #[allow(dead_code, reason = "only the program shows them")]
    pub nouns: [&'static str; 2],
}

const fn of_heap(count: &'static str, amount: &'static str) -> Pair {
    Pair { count, amount, unit: "bytes", nouns: ["object", "objects"] }
}

const fn of_locks(count: &'static str, amount: &'static str) -> Pair {
    Pair { count, amount, unit: "nanoseconds", nouns: ["contention", "contentions"] }
}

pub const ALLOC: Pair = of_heap("alloc_objects", "alloc_space");
pub const INUSE: Pair = of_heap("inuse_objects", "inuse_space");
pub const PEAK: Pair = of_heap("peak_objects", "peak_space");
pub const DELAY: Pair = of_locks("contentions", "delay");
pub const CAUSED_DELAY: Pair = of_locks("caused_contentions", "caused_delay");

impl Kind {
    pub const ALL: [Self; 3] = [Self::Allocation, Self::Wait, Self::Release];

    /// In the order of a profile's values.
    pub fn pairs(self) -> &'static [Pair] {
        match self {
            Self::Allocation => &[ALLOC, INUSE, PEAK],
            Self::Wait => &[DELAY],
            Self::Release => &[CAUSED_DELAY],
        }
    }
}

impl Hooks {
    pub const NONE: Self = Self { heap: None, has_locks: false };

    pub fn any(self) -> bool {
        self != Self::NONE
    }

    pub fn has(self, kind: Kind) -> bool {
        if kind == Kind::Allocation { self.heap.is_some() } else { self.has_locks }
    }

    /// The pairs of a profile, which follow those of its events.
    pub fn pairs(self) -> impl Iterator<Item = (Kind, &'static Pair)> {
        let kinds = Kind::ALL.into_iter().filter(move |&kind| self.has(kind));
        kinds.flat_map(|kind| kind.pairs().iter().map(move |pair| (kind, pair)))
    }
}
