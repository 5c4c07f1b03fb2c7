//! The numbers that end folded lines. Some tools write fractions, and a profile has whole numbers only.

use crate::formats::source::Source;
use crate::profile::{Metric, Samples};
use anyhow::{Result, ensure};

/// The share of the total that rounding may move.
const TOLERANCE: f64 = 0.01;
const SCALES: [(u64, &str); 4] =
    [(1, "count"), (1000, "thousandths"), (1_000_000, "millionths"), (1_000_000_000, "billionths")];

#[derive(Clone, Copy)]
pub enum Amount {
    Whole(u64),
    Real(f64),
}

impl Amount {
    /// None if it is no number.
    pub fn parse(word: &[u8]) -> Option<Self> {
        let text = str::from_utf8(word).ok()?;
        // Rust would take `inf` and `nan` too.
        let real = || text.parse().ok().filter(|_| word.iter().any(u8::is_ascii_digit));
        text.parse().ok().map(Self::Whole).or_else(|| real().map(Self::Real))
    }
}

/// The values of the samples that are not whole, by index.
#[derive(Default)]
pub struct Fractions(Vec<(usize, f64)>);

impl Fractions {
    /// Returns the value to store. That of a fraction is 0 until `settle`.
    pub fn admit(&mut self, index: usize, amount: Amount) -> Result<u64> {
        match amount {
            Amount::Whole(value) => Ok(value),
            Amount::Real(value) => {
                ensure!(value >= 0.0, "its value is negative");
                if value.fract() == 0.0 {
                    return Ok(value as u64);
                }
                self.0.push((index, value));
                Ok(0)
            }
        }
    }

    /// Rounds the fractions, in the largest unit in which the error stays within `TOLERANCE`.
    pub fn settle(self, samples: &mut Samples, source: &mut Source) -> Result<Metric> {
        if self.0.is_empty() {
            return Ok(Metric::samples());
        }
        let values = || self.0.iter().map(|&(_, value)| value);
        let total = samples.total_value() as f64 + values().sum::<f64>();
        let is_fine = |scale: f64| {
            let error: f64 = values().map(|value| (value * scale - (value * scale).round()).abs()).sum();
            error <= TOLERANCE * total * scale
        };
        let [.., finest] = SCALES;
        let (scale, unit) = SCALES.into_iter().find(|&(scale, _)| is_fine(scale as f64)).unwrap_or(finest);
        for index in 0..samples.len() {
            let more = samples.get(index).value().saturating_mul(scale - 1);
            samples.add(index, &[more; 2])?;
        }
        for (index, value) in self.0 {
            let value = (value * scale as f64).round() as u64;
            samples.add(index, &[value; 2])?;
        }
        source.warn(match scale {
            1 => "its fractions were rounded to whole numbers".into(),
            _ => format!("its values were multiplied by {scale}, to keep their fractions"),
        });
        Ok(Metric { unit: unit.into(), ..Metric::samples() })
    }
}
