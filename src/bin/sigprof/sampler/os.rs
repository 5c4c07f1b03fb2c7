//! What the shared code asks of the system. Here it may allocate.

pub mod memory {
    /// Zeroed words that are never freed.
    pub fn map(length: usize) -> Result<usize, std::convert::Infallible> {
        Ok(vec![0_u64; length.div_ceil(8)].leak().as_mut_ptr() as usize)
    }
}
