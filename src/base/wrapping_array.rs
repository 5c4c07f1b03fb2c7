//! An array whose length is chosen at run time, and whose indexing cannot panic.

use core::ops::{Index, IndexMut};
use core::ptr::NonNull;

/// Its length is a power of two, and an index is taken modulo that. It has its items to itself, like a `&mut`.
pub struct WrappingArray<T> {
    first: NonNull<T>,
    mask: usize,
}

// SAFETY: nothing else refers to the items.
unsafe impl<T: Send> Send for WrappingArray<T> {}

impl<T> WrappingArray<T> {
    /// Takes `length` items at `address`, and moves that past them.
    ///
    /// # Safety
    /// `length` is a power of two. The memory is aligned, holds valid items, and is the array's for as long as that is used.
    pub unsafe fn take(address: &mut usize, length: usize) -> Self {
        let first = core::mem::replace(address, *address + length * size_of::<T>());
        // SAFETY: memory that holds items is not at 0.
        Self { first: unsafe { NonNull::new_unchecked(first as *mut T) }, mask: length - 1 }
    }

    pub fn len(&self) -> usize {
        self.mask + 1
    }
}

impl<T, I: Into<usize>> Index<I> for WrappingArray<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: I) -> &T {
        // SAFETY: the mask keeps it within the array.
        unsafe { self.first.add(index.into() & self.mask).as_ref() }
    }
}

impl<T, I: Into<usize>> IndexMut<I> for WrappingArray<T> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut T {
        // SAFETY: as above.
        unsafe { self.first.add(index.into() & self.mask).as_mut() }
    }
}
