//! Where HotSpot keeps a continuation's frames. Each number is a field's offset, unless it says otherwise.

/// Only a machine with virtual threads has one.
#[derive(Clone, Copy)]
pub struct Continuations {
    /// The ids of these methods of `Continuation`. Its own frames lie between `enter` and the top.
    pub enter_special: u64,
    pub enter: u64,
    pub run: u64,
    pub do_yield: u64,
    /// None if the frames cannot be read, as under a collector that moves objects while Java runs.
    pub heap: Option<Heap>,
}

#[derive(Clone, Copy)]
pub struct Heap {
    /// The base and the shift, if references are compressed.
    pub compression: Option<(u64, u32)>,
    /// In HotSpot's record of a thread, a pointer to the reference to its `Thread`.
    pub thread_object: u64,
    pub thread_continuation: u64,
    pub continuation_chunk: u64,
    pub chunk_parent: u64,
    /// These two hold an index among the chunk's words.
    pub chunk_top: u64,
    pub chunk_bottom: u64,
    pub chunk_words: u64,
    /// It holds the place in the frame where a deoptimized method keeps its pc.
    pub blob_original_pc: u64,
    pub tables: Tables,
}

/// The way from a compiled method to its table of pcs, its scopes, and the methods that those refer to.
#[derive(Clone, Copy)]
pub enum Tables {
    /// Up to JDK 22. `scopes` holds an address, and the others an offset in the blob.
    InBlob { pcs: u64, pcs_end: u64, scopes: u64, methods: u64 },
    /// From JDK 25 on. `pcs` and `scopes` hold an offset in the fixed data, and `methods` one in the changing data.
    Apart { fixed: u64, pcs: u64, scopes: u64, changing: u64, methods: u64 },
}
