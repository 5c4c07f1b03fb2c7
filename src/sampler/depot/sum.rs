//! Estimates, and their sums.

use crate::base::event::Weight;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::SeqCst;

/// What a sample stands for. It may be negative, as numbers wrap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    /// Objects or waits, times `ONE`. Rounding each sample's would bias the sum.
    pub count: u64,
    /// Bytes or nanoseconds.
    pub value: u64,
}

impl Amount {
    pub const ONE: u64 = 1024;

    /// For something that stands for so many like it.
    pub fn times(times: u64, value: u64) -> Self {
        Self { count: times.wrapping_mul(Self::ONE), value: times.wrapping_mul(value) }
    }

    pub fn plus(self, more: Self) -> Self {
        Self { count: self.count.wrapping_add(more.count), value: self.value.wrapping_add(more.value) }
    }

    pub fn negated(self) -> Self {
        Self { count: self.count.wrapping_neg(), value: self.value.wrapping_neg() }
    }

    /// For a profile, which has nothing negative.
    pub fn rounded(self) -> Weight {
        let [count, value] = [self.count, self.value].map(|number| (number as i64).max(0) as u64);
        Weight { samples: (count + Self::ONE / 2) / Self::ONE, value }
    }
}

/// Anyone may use it.
pub struct Sum([AtomicU64; 2]);

impl Sum {
    pub fn get(&self) -> Amount {
        Amount { count: self.0[0].load(SeqCst), value: self.0[1].load(SeqCst) }
    }

    pub fn set(&self, amount: Amount) {
        self.0[0].store(amount.count, SeqCst);
        self.0[1].store(amount.value, SeqCst);
    }

    pub fn add(&self, amount: Amount) {
        self.0[0].fetch_add(amount.count, SeqCst);
        self.0[1].fetch_add(amount.value, SeqCst);
    }
}
