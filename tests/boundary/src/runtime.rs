//! An allocator and a panic handler that are only undefined symbols.

use core::alloc::{GlobalAlloc, Layout};

unsafe extern "C" {
    safe fn probe_allocator() -> *mut u8;
    safe fn probe_panic() -> !;
}

struct Undefined;

// SAFETY: it never runs.
unsafe impl GlobalAlloc for Undefined {
    unsafe fn alloc(&self, _: Layout) -> *mut u8 {
        probe_allocator()
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {
        probe_allocator();
    }
}

#[global_allocator]
static ALLOCATOR: Undefined = Undefined;

#[panic_handler]
fn on_panic(_: &core::panic::PanicInfo) -> ! {
    probe_panic()
}
