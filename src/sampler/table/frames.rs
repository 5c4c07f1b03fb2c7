//! Frames of any depth, stored as chains of small blocks.

use crate::base::arch::prefetch;

pub const BLOCK_FRAMES: usize = 16;

#[repr(align(64))]
struct Block([u64; BLOCK_FRAMES]);

/// All zeros is an empty store. Block 0 is never used, so that 0 can mean none.
#[repr(C)]
pub struct FrameStore<const BLOCKS: usize> {
    in_use: usize,
    first_free: u16,
    ever_used: u16,
    next: [u16; BLOCKS],
    blocks: [Block; BLOCKS],
}

impl<const BLOCKS: usize> FrameStore<BLOCKS> {
    pub const CAPACITY: usize = (BLOCKS - 1) * BLOCK_FRAMES;

    fn slot(block: u16) -> usize {
        usize::from(block) % BLOCKS
    }

    /// Starts loading the blocks that a typical trace will take: fresh ones, or else those of `oldest`.
    #[inline]
    pub fn prefetch(&self, oldest: u16) {
        const TYPICAL_BLOCKS: u16 = 4;
        let has_fresh = usize::from(self.ever_used + TYPICAL_BLOCKS) < BLOCKS && self.first_free == 0;
        let first = if has_fresh { self.ever_used + 1 } else { oldest };
        prefetch(&self.next[Self::slot(first)]);
        (first..first + TYPICAL_BLOCKS).for_each(|block| prefetch(&self.blocks[Self::slot(block)]));
    }

    pub fn has_room(&self, depth: usize) -> bool {
        self.in_use + depth.div_ceil(BLOCK_FRAMES) < BLOCKS
    }

    /// Returns the first block. There must be room.
    pub fn insert(&mut self, frames: &[u64]) -> u16 {
        let (mut first, mut last) = (0, 0);
        for chunk in frames.chunks(BLOCK_FRAMES) {
            let mut block = self.first_free;
            if block == 0 {
                self.ever_used += 1;
                block = self.ever_used;
            } else {
                self.first_free = self.next[Self::slot(block)];
            }
            copy(chunk, &mut self.blocks[Self::slot(block)].0);
            if last == 0 {
                first = block;
            } else {
                self.next[Self::slot(last)] = block;
            }
            last = block;
            self.in_use += 1;
        }
        first
    }

    pub fn remove(&mut self, first: u16, depth: usize) {
        let blocks = depth.div_ceil(BLOCK_FRAMES);
        let last = (1..blocks).fold(first, |block, _| self.next[Self::slot(block)]);
        self.next[Self::slot(last)] = core::mem::replace(&mut self.first_free, first);
        self.in_use -= blocks;
    }

    #[inline]
    pub fn equals(&self, mut block: u16, frames: &[u64]) -> bool {
        let mut difference = 0;
        for chunk in frames.chunks(BLOCK_FRAMES) {
            let stored = &self.blocks[Self::slot(block)].0;
            difference |= stored.iter().zip(chunk).fold(0, |bits, (a, b)| bits | a ^ b);
            block = self.next[Self::slot(block)];
        }
        difference == 0
    }

    pub fn copy(&self, mut block: u16, frames: &mut [u64]) {
        for chunk in frames.chunks_mut(BLOCK_FRAMES) {
            copy(&self.blocks[Self::slot(block)].0, chunk);
            block = self.next[Self::slot(block)];
        }
    }
}

fn copy(from: &[u64], to: &mut [u64]) {
    to.iter_mut().zip(from).for_each(|(to, from)| *to = *from);
}
