//! Shows the blocks of a Rust program's own allocator in heap profiles.
//!
//! ```text
//! cargo build --example global_allocator
//! sigprof record --heap=4k target/debug/examples/global_allocator
//! ```

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::UnsafeCell;
use std::hint::black_box;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

#[global_allocator]
static ALLOCATOR: sigprof::Profiled<Arena> =
    sigprof::Profiled(Arena { bytes: UnsafeCell::new([0; _]), used: AtomicUsize::new(0) });

const SLOT: usize = 256;

/// It stands in for jemalloc or mimalloc. Small blocks never go through `malloc`.
#[repr(C, align(256))]
struct Arena {
    bytes: UnsafeCell<[u8; 64 << 20]>,
    used: AtomicUsize,
}

// SAFETY: each slot is handed out once.
unsafe impl Sync for Arena {}

// SAFETY: a slot suits any layout that fits it, and the system's allocator has the others.
unsafe impl GlobalAlloc for Arena {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size().max(layout.align()) > SLOT {
            // SAFETY: the caller's promise.
            return unsafe { System.alloc(layout) };
        }
        let start = self.used.fetch_add(SLOT, Relaxed);
        if start < size_of_val(&self.bytes) {
            self.bytes.get().cast::<u8>().wrapping_add(start)
        } else {
            std::ptr::null_mut()
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if layout.size().max(layout.align()) > SLOT {
            // SAFETY: the caller's promise.
            unsafe { System.dealloc(block, layout) }
        }
    }
}

#[inline(never)]
fn answer_request() {
    black_box(vec![1_u8; SLOT]);
}

#[inline(never)]
fn cache_answer() {
    black_box([vec![1_u8; SLOT].leak(), vec![1_u8; 2 * SLOT].leak()]);
}

fn main() {
    for _ in 0..50_000 {
        answer_request();
        cache_answer();
    }
}
