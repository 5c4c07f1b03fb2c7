//! Self and total weights, of functions or of lines.

use std::cmp::Reverse;

#[derive(Clone, Copy, Default)]
pub struct Weights {
    /// Of the stacks that end here.
    pub own: u64,
    /// Of the stacks that pass through here, however often each does.
    pub total: u64,
}

impl Weights {
    pub fn hottest_first(self) -> impl Ord {
        Reverse((self.own, self.total))
    }
}

#[derive(Clone, Copy, Default)]
struct Slot {
    weights: Weights,
    last_stack: u64,
}

/// It is reused for each group, so that a group costs no more than its own samples.
pub struct WeightTable {
    slots: Vec<Slot>,
    used: Vec<u32>,
    stacks: u64,
}

impl WeightTable {
    /// The keys are below `keys`.
    pub fn new(keys: usize) -> Self {
        Self { slots: vec![Slot::default(); keys], used: Vec::new(), stacks: 0 }
    }

    /// `stack` starts at the leaf.
    pub fn add(&mut self, stack: impl Iterator<Item = u32>, weight: u64) {
        if weight == 0 {
            return;
        }
        self.stacks += 1;
        let mut own = weight;
        stack.for_each(|key| {
            let slot = &mut self.slots[key as usize];
            if slot.last_stack == 0 {
                self.used.push(key);
            }
            if slot.last_stack != self.stacks {
                slot.last_stack = self.stacks;
                slot.weights.total += weight;
                slot.weights.own += std::mem::take(&mut own);
            }
        });
    }

    /// The keys that have any weight. The table is empty afterwards.
    pub fn take(&mut self) -> Vec<(u32, Weights)> {
        self.used.drain(..).map(|key| (key, std::mem::take(&mut self.slots[key as usize]).weights)).collect()
    }
}
