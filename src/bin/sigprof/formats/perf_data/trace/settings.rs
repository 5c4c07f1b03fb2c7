//! The AUXTRACE_INFO record: how the trace was set up.

use crate::formats::perf_data::container::Container;
use crate::perf::intel_pt::TscConversion;
use crate::perf::{Bytes, intel_pt};
use crate::trace::recording::Cpu;
use anyhow::{Result, ensure};

/// Its words, after that of its kind. Older versions of perf write fewer.
const PMU_TYPE: usize = 0;
const TIME_SHIFT: usize = 1;
const TIME_MULTIPLIER: usize = 2;
const TIME_ZERO: usize = 3;
const HAS_TIME_ZERO: usize = 4;
const IS_SNAPSHOT: usize = 8;
const MTC_PERIOD_BITS: usize = 11;
const TSC_NUMERATOR: usize = 12;
const TSC_DENOMINATOR: usize = 13;
const BASE_RATIO: usize = 15;

/// In the event's `config`: the first says that the second counts.
const PASS_THROUGH: u64 = 1 << 0;
const BRANCHES: u64 = 1 << 13;

pub struct Settings(Vec<u64>);

impl Settings {
    pub fn parse(body: Bytes) -> Result<Self> {
        let mut words = body.words();
        ensure!(words.next().map(|kind| kind as u32) == Some(intel_pt::KIND), "its trace is not Intel PT");
        Ok(Self(words.collect()))
    }

    fn word(&self, index: usize) -> u64 {
        self.0.get(index).copied().unwrap_or(0)
    }

    pub fn is_snapshot(&self) -> bool {
        self.word(IS_SNAPSHOT) != 0
    }

    pub fn clock(&self) -> Option<TscConversion> {
        let (shift, multiplier) = (self.word(TIME_SHIFT), self.word(TIME_MULTIPLIER));
        let clock = TscConversion { shift: shift as u16, multiplier, zero: self.word(TIME_ZERO) };
        (self.word(HAS_TIME_ZERO) != 0 && shift < 64 && multiplier != 0).then_some(clock)
    }

    pub fn cpu(&self, container: &Container) -> Result<Cpu> {
        let event = container.events.list.iter().find(|event| u64::from(event.kind) == self.word(PMU_TYPE));
        let (config, mask) = (event.map_or(0, |event| event.config), self.word(MTC_PERIOD_BITS));
        ensure!(
            config & (PASS_THROUGH | BRANCHES) != PASS_THROUGH,
            "its trace has no branches; record without branch=0"
        );
        // Such as `GenuineIntel,6,78,3`.
        let number = |index| container.features.cpu_id.split(',').nth(index).and_then(|it| it.parse().ok());
        let [family, model, stepping]: [u16; 3] = [1, 2, 3].map(|index| number(index).unwrap_or(0));
        Ok(Cpu {
            family,
            model: model as u8,
            stepping: stepping as u8,
            mtc_period: (config & mask).checked_shr(mask.trailing_zeros()).unwrap_or(0) as u8 & 0xf,
            base_ratio: self.word(BASE_RATIO) as u8,
            tsc_ratio: (self.word(TSC_NUMERATOR) as u32, self.word(TSC_DENOMINATOR) as u32),
        })
    }
}
