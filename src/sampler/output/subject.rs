//! What a file is a profile of.

use crate::base::text::Text;
use crate::sampler::jit::perf_map;
use crate::sampler::modules::maps_text;
use crate::sampler::run::{Engine, Format, Measure, Shape, Unit};
use crate::sampler::totals::{TOTALS, Totals};

/// It changes only between profiles.
pub struct Subject {
    pub shape: Shape,
    pub totals: &'static Totals,
    /// The name of the event.
    pub metric: Text<257>,
    pub program_name: Text<129>,
    /// Stands in for the usual marker of lost samples.
    pub lost_frame: Option<u64>,
    /// Stands in for the process's maps, if the addresses are a guest's.
    pub own_maps: Text<{ libc::PATH_MAX as usize + 64 }>,
}

impl Subject {
    pub const NONE: Self = Self {
        shape: Shape {
            format: Format::Legacy,
            measure: Measure::Cpu,
            unit: Unit::Nanoseconds,
            engine: Engine::Auto,
            period_ns: 0,
            sample_value: 0,
        },
        totals: &TOTALS,
        metric: Text::new(),
        program_name: Text::new(),
        lost_frame: None,
        own_maps: Text::new(),
    };

    /// A guest's addresses are not those of the process's perf map.
    pub(super) fn perf_map(&self) -> Option<[u64; 3]> {
        perf_map::origin().filter(|_| core::ptr::eq(self.totals, &TOTALS))
    }

    /// It only grows.
    pub(super) fn maps(&self) -> &[u8] {
        Some(self.own_maps.as_bytes()).filter(|text| !text.is_empty()).unwrap_or_else(|| maps_text::text())
    }
}
