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

/// The names of two sample types, a count and a value, and the value's unit.
pub type Pair = [&'static str; 3];

impl Kind {
    pub const ALL: [Self; 3] = [Self::Allocation, Self::Wait, Self::Release];

    /// In the order of a profile's values.
    pub fn pairs(self) -> &'static [Pair] {
        match self {
            Self::Allocation => &[
                ["alloc_objects", "alloc_space", "bytes"],
                ["inuse_objects", "inuse_space", "bytes"],
                ["peak_objects", "peak_space", "bytes"],
            ],
            Self::Wait => &[["contentions", "delay", "nanoseconds"]],
            Self::Release => &[["caused_contentions", "caused_delay", "nanoseconds"]],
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
