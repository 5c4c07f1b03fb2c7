//! One entry of an address map. `include/sigprof.h` has it, comments included.

/// Native code that was compiled from one place in a guest's module.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GuestRange {
    /// The native code's first byte.
    pub start: usize,
    /// The byte after its last.
    pub end: usize,
    /// For WebAssembly, an offset in the .wasm file. It is never 0.
    pub guest_address: u64,
}
