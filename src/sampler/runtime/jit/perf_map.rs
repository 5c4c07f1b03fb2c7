//! What a reader needs to trust `/tmp/perf-PID.map`, in which a JIT lists its code.
//!
//! Lines are only added to the map, so its length at a sample says which of them held then. A stamp is that
//! length, with a checksum of the bytes before it that tells this map from another process's of the same id.
//! Any thread or handler may take a stamp. The rest is for the holder of the session's lock.

use crate::base::fork::reset_in_child;
use crate::base::os::clock::{Clock, NANOS_PER_SECOND};
use crate::base::os::file::{self, File};
use crate::base::os::owner;
use crate::base::os::{process, signal};
use crate::base::text::{Text, parse_number};
use crate::base::{crc, jitdump};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

/// From the highest bit: these four, 24 of the checksum, and the length.
const STAMP_TAG: u64 = 3 << 60;
const LENGTH_BITS: u32 = 36;
const CHECKED_BYTES: u64 = 256;
/// `/proc` counts in these. File times come from a clock that lags by less.
const TICK_NS: u64 = 10_000_000;

static STARTED_NS: AtomicU64 = AtomicU64::new(0);
static EXISTED_AT_START: AtomicBool = AtomicBool::new(false);
static HAS_MET_CODE: AtomicBool = AtomicBool::new(false);
/// The stamp of the map that an earlier process left, or 0, and when that was last written.
static INHERITED: AtomicU64 = AtomicU64::new(0);
static INHERITED_NS: AtomicU64 = AtomicU64::new(0);
/// The same for the last stamp, which saves opening a map that has not changed.
static LAST: AtomicU64 = AtomicU64::new(0);
static LAST_NS: AtomicU64 = AtomicU64::new(0);

struct Map {
    path: Text<32>,
    length: u64,
    written_ns: u64,
}

impl Map {
    /// None if there is none, or it is empty.
    fn find() -> Option<Self> {
        let mut path = Text::new();
        path.push(b"/tmp/perf-").decimal(owner::pid() as u64).push(b".map");
        let status = file::link_status(path.as_c_str()?).ok()?;
        let (length, seconds) = (status.st_size as u64, status.st_mtime as u64);
        let written_ns = seconds.wrapping_mul(NANOS_PER_SECOND).wrapping_add(status.st_mtime_nsec as u64);
        (status.st_mode & libc::S_IFMT == libc::S_IFREG && (1..1 << LENGTH_BITS).contains(&length))
            .then_some(Self { path, length, written_ns })
    }

    fn is_as(&self, stamp: u64, written_ns: &AtomicU64) -> bool {
        stamp % (1 << LENGTH_BITS) == self.length && written_ns.load(Relaxed) == self.written_ns
    }

    fn checksum(&self) -> Option<u32> {
        let (mut bytes, count) = ([0; CHECKED_BYTES as usize], self.length.min(CHECKED_BYTES));
        let bytes = bytes.get_mut(..count as usize)?;
        let file = File::open(self.path.as_c_str()?, libc::O_RDONLY | libc::O_NOFOLLOW).ok()?;
        (file.read_at(bytes, self.length - count) == Ok(bytes.len())).then(|| crc::checksum(bytes))
    }

    /// A checksum of 0 says that the map could not be read.
    fn stamp(&self, checksum: Option<u32>) -> u64 {
        STAMP_TAG | u64::from(checksum.unwrap_or(0) >> 8) << LENGTH_BITS | self.length
    }

    fn disown(&self) {
        INHERITED.store(self.stamp(self.checksum()), Relaxed);
        INHERITED_NS.store(self.written_ns, Relaxed);
    }
}

/// Of a map or of a jitdump.
pub fn is_stamp(word: u64) -> bool {
    word >> 60 == STAMP_TAG >> 60 || word >> 60 == jitdump::STAMP_TAG
}

/// Whether a sample has found a map of this process's.
pub(super) fn is_in_use() -> bool {
    LAST.load(Relaxed) != 0
}

/// None while this process has written no map.
pub(super) fn stamp() -> Option<u64> {
    HAS_MET_CODE.store(true, Relaxed);
    let map = Map::find().filter(|map| !map.is_as(INHERITED.load(Relaxed), &INHERITED_NS))?;
    let last = LAST.load(Relaxed);
    if map.is_as(last, &LAST_NS) {
        return Some(last);
    }
    let checksum = map.checksum();
    if checksum.is_some() {
        LAST.store(map.stamp(checksum), Relaxed);
        LAST_NS.store(map.written_ns, Relaxed);
    }
    Some(map.stamp(checksum))
}

/// Call it before a profile's first sample, with all signals blocked.
pub fn begin() {
    let (now_ns, map) = (Clock::REALTIME.now_ns(), Map::find());
    STARTED_NS.store(now_ns, Relaxed);
    HAS_MET_CODE.store(false, Relaxed);
    EXISTED_AT_START.store(map.is_some(), Relaxed);
    let is_older =
        |map: &Map| age_ns().is_some_and(|age| now_ns.saturating_sub(map.written_ns) > age + TICK_NS);
    map.filter(is_older).inspect(Map::disown);
}

/// The age of the process, rounded up.
fn age_ns() -> Option<u64> {
    const START_TIME_FIELD: usize = 22;
    let born = process::read_thread_file(owner::pid(), b"stat", |stat| {
        parse_number::<10>(process::stat_field(stat, START_TIME_FIELD)?)
    })?;
    Clock(libc::CLOCK_BOOTTIME).now_ns().checked_sub(born * TICK_NS)
}

/// For a profile that began with the program or with `fork`: any map is an earlier one's, however recent.
pub fn disown() {
    if EXISTED_AT_START.load(Relaxed) {
        signal::with_all_blocked(|_| Map::find().inspect(Map::disown));
    }
}

reset_in_child! {
    // The child's map has another name.
    LAST.store(0, Relaxed);
    INHERITED.store(0, Relaxed);
}

/// The stamp of the map that an earlier process left, or 0.
pub fn inherited() -> u64 {
    INHERITED.load(Relaxed)
}

/// The process's id, the inherited stamp, and when the profile began. None until a sample has had generated code.
pub fn origin() -> Option<[u64; 3]> {
    HAS_MET_CODE.load(Relaxed).then(|| [owner::pid() as u64, inherited(), STARTED_NS.load(Relaxed)])
}
