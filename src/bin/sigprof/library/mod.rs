//! The library that this program carries.

pub mod probe;
mod unpack;

pub use unpack::unpacked;

pub const SHARED: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libsigprof.so"));
pub const STATIC_GZIP: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libsigprof.a.gz"));
pub const SONAME: &str = env!("SIGPROF_SONAME");
pub const HEADER: &str = include_str!("../../../../include/sigprof.h");

/// One item of the library's option string.
pub fn option(key: &str, value: &[u8]) -> Vec<u8> {
    let escaped =
        value.iter().flat_map(|&byte| b",\\".contains(&byte).then_some(b'\\').into_iter().chain([byte]));
    key.bytes().chain([b'=']).chain(escaped).chain([b',']).collect()
}
