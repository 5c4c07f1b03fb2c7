//! What sysfs says of Intel PT, and the settings that follow from it.

use crate::base::os::perf::Attributes;
use crate::base::os::perf::attributes::EXCLUDE_KERNEL;
use crate::formats::TraceSettings;
use crate::outside::descriptor::{ANY_CPU, Event};
use crate::perf::intel_pt::NAME;
use anyhow::{Context, Result, anyhow};
use nix::errno::Errno;
use std::path::Path;

const DEVICES: &str = "/sys/bus/event_source/devices";

/// A synchronisation point in each 4 KB. Up to that much is lost where a ring has wrapped.
const PSB_PERIOD: u64 = 1;
/// A CYC packet whenever a cycle has passed.
const CYCLE_THRESHOLD: u64 = 1;

pub struct Pmu {
    /// As `perf record -e` would take it.
    pub event_name: String,
    pub settings: TraceSettings,
}

impl Pmu {
    pub fn find() -> Result<Self> {
        let folder = Path::new(DEVICES).join(NAME);
        Self::parse(|file| Some(std::fs::read_to_string(folder.join(file)).ok()?.trim().into())).context(
            "this machine has no Intel Processor Trace, which takes an Intel CPU and is hidden in most virtual \
             machines; `sigprof record` takes a sampled profile without it",
        )
    }

    fn parse(read: impl Fn(&str) -> Option<String>) -> Option<Self> {
        let kind = read("type")?.parse().ok()?;
        let bits = |field: &str| read(&format!("format/{field}")).and_then(|text| mask(&text)).unwrap_or(0);
        let capability = |name: &str| {
            read(&format!("caps/{name}")).and_then(|text| u64::from_str_radix(&text, 16).ok()).unwrap_or(0)
        };
        // Each bit of these capabilities stands for a value. 0 is always allowed.
        let if_allowed = |value: u64, name| if capability(name) & 1 << value != 0 { value } else { 0 };
        let ratio = |text: String| {
            let (ticks, crystal_ticks) = text.split_once(':')?;
            Some((ticks.parse().ok()?, crystal_ticks.parse().ok()?))
        };
        let (ticks, crystal_ticks) = read("tsc_art_ratio").and_then(ratio).unwrap_or((0, 0));

        // A kernel without `pt` and `branch` always traces branches.
        let mut fields = vec![("pt", 1), ("branch", 1), ("tsc", 1)];
        // MTC packets count the crystal's ticks, and tell nothing without the ratio.
        if capability("mtc") != 0 && capability("mtc_periods") != 0 && ticks != 0 && crystal_ticks != 0 {
            fields.extend([("mtc", 1), ("mtc_period", capability("mtc_periods").trailing_zeros().into())]);
        }
        if capability("psb_cyc") != 0 {
            fields.extend([
                ("cyc", 1),
                ("cyc_thresh", if_allowed(CYCLE_THRESHOLD, "cycle_thresholds")),
                ("psb_period", if_allowed(PSB_PERIOD, "psb_periods")),
            ]);
        }
        fields.retain(|(field, _)| bits(field) != 0);
        let config = fields
            .iter()
            .fold(0, |config, (field, value)| config | value << bits(field).trailing_zeros() & bits(field));
        let terms: Vec<_> = fields.iter().map(|(field, value)| format!("{field}={value}")).collect();
        let settings = TraceSettings {
            attributes: Attributes {
                kind,
                config,
                period: 1,
                flags: EXCLUDE_KERNEL,
                ..Attributes::default()
            },
            tsc_bit: bits("tsc"),
            no_return_compression_bit: bits("noretcomp"),
            mtc_bit: bits("mtc"),
            mtc_period_bits: bits("mtc_period"),
            cyc_bit: bits("cyc"),
            tsc_to_crystal: (ticks, crystal_ticks),
            max_non_turbo_ratio: read("max_nonturbo_ratio").and_then(|text| text.parse().ok()).unwrap_or(0),
            has_event_trace: capability("event_trace") != 0,
        };
        Some(Self { event_name: format!("{NAME}/{}/u", terms.join(",")), settings })
    }

    /// On this process, so that a refusal is not put down to the target.
    pub fn try_out(&self) -> Result<()> {
        let attributes = self.settings.attributes;
        Event::open(&attributes, 0, ANY_CPU, None).map(drop).map_err(|errno| match errno {
            Errno::EBUSY => {
                anyhow!("Intel PT is in use by another tracer, or is shut out by last-branch records")
            }
            Errno::EINVAL => anyhow!("the kernel refuses {}, although sysfs offers it", self.event_name),
            _ => crate::event::explain(errno as i32, &attributes, NAME).into(),
        })
    }
}

/// From `config:14-17` or `config:9`.
fn mask(format: &str) -> Option<u64> {
    let range = format.strip_prefix("config:")?;
    let (low, high) = range.split_once('-').unwrap_or((range, range));
    (low.parse().ok()?..=high.parse().ok()?).try_fold(0, |mask, bit| Some(mask | 1_u64.checked_shl(bit)?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORMATS: &str = "type=8 format/cyc=config:1 format/mtc=config:9 format/tsc=config:10 \
        format/noretcomp=config:11 format/mtc_period=config:14-17 format/cyc_thresh=config:19-22 \
        format/psb_period=config:24-27";
    const BRANCHES: &str = "format/pt=config:0 format/branch=config:13";

    fn config(files: &[&str]) -> Option<u64> {
        let files = files.iter().flat_map(|text| text.split(' ')).filter_map(|item| item.split_once('='));
        let read = |name: &str| files.clone().find(|&(file, _)| file == name).map(|(_, text)| text.into());
        Pmu::parse(read).map(|pmu| pmu.settings.attributes.config)
    }

    #[test]
    fn the_timing_is_the_finest_that_the_cpu_has() {
        let (ratio, mtc) = ("tsc_art_ratio=176:2", "caps/mtc=1 caps/mtc_periods=249");
        let cyc = "caps/psb_cyc=1 caps/psb_periods=3f caps/cycle_thresholds=3fff";
        assert_eq!(config(&[FORMATS, BRANCHES, ratio, mtc, cyc]), Some(0x0108_2603));
        assert_eq!(config(&[FORMATS, BRANCHES, ratio, "caps/mtc=1 caps/mtc_periods=248"]), Some(0xe601));
        assert_eq!(config(&[FORMATS, BRANCHES, "tsc_art_ratio=0:0", mtc]), Some(0x2401));
        assert_eq!(config(&[FORMATS, "caps/psb_cyc=1 caps/psb_periods=1"]), Some(0x402));
        assert_eq!(config(&[FORMATS, "caps/psb_cyc=0 caps/mtc=0 caps/psb_periods=3f"]), Some(0x400));
        assert_eq!(config(&[]), None);
    }
}
