//! What is found out once about the process.

#[derive(Clone, Copy)]
pub struct Host {
    pub cpus: usize,
    pub program_name: &'static [u8],
}

impl Host {
    pub const UNKNOWN: Self = Self { cpus: 1, program_name: b"" };
}
