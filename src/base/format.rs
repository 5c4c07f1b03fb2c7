//! The formats of a profile's file, and the limits that the options and the sampler share.

pub const MAX_DEPTH: usize = 8192;
/// In a guest's table.
pub const MAX_GUEST_TRACES: usize = 16_000;
/// Stands for the process id in a file's name. No path can hold it.
pub const PID_MARK: u8 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Legacy,
    /// With words of 32 bits.
    NarrowLegacy,
    Proto,
    GzipProto,
}

impl Format {
    pub fn is_legacy(self) -> bool {
        matches!(self, Self::Legacy | Self::NarrowLegacy)
    }
}
