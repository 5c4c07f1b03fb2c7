//! What lies at an address in HotSpot's generated code.

use super::hotspot::{Layout, field};
use super::method_ids;
use crate::base::os::memory::read_checked;
use crate::base::sparse::Sparse;
use crate::sampler::names::NameId;
use core::ops::Range;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

const FREE_SEGMENT: u8 = 0xff;
const STUBS_PER_SEGMENT: usize = 1 << 12;

/// The start, end and frame of each stub. A start of 0 is not written yet.
static STUBS: Sparse<[AtomicU64; 3], STUBS_PER_SEGMENT, 4> = Sparse::new();
static STUB_COUNT: AtomicUsize = AtomicUsize::new(0);
/// The addresses of the two names that mark a blob as a method, once they have been seen.
static METHOD_MARKS: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

/// One piece of the code cache: a compiled method, or one stub or many.
#[derive(Clone, Copy)]
pub(super) struct Blob {
    pub start: u64,
    end: u64,
    /// Its first instruction.
    pub code: u64,
    pub is_method: bool,
    /// With the return address. 0 if it is not fixed.
    pub frame_bytes: u64,
    /// From here on, a method's frame is built.
    pub body: u64,
}

impl Blob {
    pub fn contains(&self, address: u64) -> bool {
        (self.start..self.end).contains(&address)
    }

    /// None unless all are in the blob.
    pub fn bytes<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        let fits = self.contains(address) && self.contains(address.wrapping_add(N as u64 - 1));
        // SAFETY: a code heap never shrinks.
        fits.then(|| unsafe { field(address, 0) })
    }

    /// 0 if it has none.
    ///
    /// # Safety
    /// It is a method that the calling thread is running, which keeps its class loaded.
    pub unsafe fn method_id(&self, layout: &Layout) -> u64 {
        // SAFETY: each pointer leads to the next part of that class.
        let read = |address| Some(unsafe { field(address, 0) });
        read(self.start + layout.blob_method)
            .and_then(|method| method_ids::of_method(layout, method, read))
            .unwrap_or(0)
    }
}

/// For any address at all.
pub(super) fn blob_at(layout: &Layout, address: u64) -> Option<Blob> {
    // SAFETY: the heaps are made at start-up. Between its bounds, a heap and its map are readable for good.
    unsafe {
        let root = field(layout.heaps, 0);
        let (count, list) = layout
            .heap_array
            .map_or((1, layout.heaps), |(length, data)| (field::<u32>(root, length), field(root, data)));
        let heaps = (0..count).map(|index| field::<u64>(list, 8 * u64::from(index)));
        let (heap, low, high) = heaps
            .map(|heap| (heap, field::<u64>(heap, layout.heap_low), field::<u64>(heap, layout.heap_high)))
            .find(|&(_, low, high)| (low..high).contains(&address))?;
        let (map, shift) = (field(heap, layout.heap_segment_map), field(heap, layout.heap_segment_shift));
        // Each byte of the map says how far to step back towards the start of its block.
        let mut segment = (address - low).wrapping_shr(shift);
        loop {
            match field::<u8>(map, segment) {
                0 => break,
                FREE_SEGMENT => return None,
                step => segment = segment.checked_sub(step.into())?,
            }
        }
        let block = low + segment.wrapping_shl(shift);
        (field::<u8>(block, layout.block_is_used) != 0).then_some(())?;
        let start = block + (layout.block_is_used + 8) / 8 * 8;
        let code = match layout.blob_code_is_offset {
            true => start + u64::from(field::<u32>(start, layout.blob_code)),
            false => field(start, layout.blob_code),
        };
        let blob = Blob {
            start,
            code,
            end: high.min(start + u64::from(field::<u32>(start, layout.blob_size))),
            is_method: marks_method(field(start, layout.blob_name)),
            frame_bytes: 8 * field::<i32>(start, layout.blob_frame_words).max(0) as u64,
            body: code.wrapping_add_signed(field::<i16>(start, layout.blob_frame_complete).into()),
        };
        blob.contains(address).then_some(blob)
    }
}

fn marks_method(name: u64) -> bool {
    if METHOD_MARKS.iter().any(|mark| mark.load(Relaxed) == name) {
        return name != 0;
    }
    let mark = match read_checked::<[u8; 15]>(name).as_ref() {
        Some([b'n', b'm', b'e', b't', b'h', b'o', b'd', 0, ..]) => &METHOD_MARKS[0],
        Some(b"native nmethod\0") => &METHOD_MARKS[1],
        _ => return false,
    };
    mark.store(name, Relaxed);
    true
}

pub(super) fn is_in_interpreter(layout: &Layout, address: u64) -> bool {
    // SAFETY: the queue is made at start-up, and stays.
    unsafe {
        let queue = field(layout.interpreter, 0);
        address.wrapping_sub(field(queue, layout.queue_start))
            < field::<u32>(queue, layout.queue_bytes).into()
    }
}

/// Anyone may call it. Stubs beyond the table's size stay unnamed.
pub fn add_stub(code: Range<u64>, name: NameId) {
    if let Some([start, end, frame]) = STUBS.reach(STUB_COUNT.fetch_add(1, Relaxed)) {
        end.store(code.end, Relaxed);
        frame.store(name.frame(), Relaxed);
        start.store(code.start, Release);
    }
}

/// The frame of the smallest stub there, since a blob of many has a name too.
pub(super) fn stub_at(address: u64) -> Option<u64> {
    let stubs = (0..STUB_COUNT.load(Relaxed)).map_while(|index| STUBS.get(index));
    let around = stubs.filter_map(|[start, end, frame]| {
        let code = start.load(Acquire)..end.load(Relaxed);
        (code.start != 0 && code.contains(&address)).then(|| (code.end - code.start, frame.load(Relaxed)))
    });
    around.min().map(|(_, frame)| frame)
}
