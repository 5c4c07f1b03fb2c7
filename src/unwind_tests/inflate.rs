//! The handler's decompressor against miniz_oxide's compressor, on real bytes.

use super::Library;
use crate::base::inflate::inflate;
use miniz_oxide::deflate::compress_to_vec_zlib;

#[test]
fn every_kind_of_block_comes_back() {
    let library = Library::build(&["-O2", "-g"]).file();
    // Level 0 stores, a short text gets the fixed codes, and the repeats lie far apart.
    for original in [&b""[..], b"abcabcabcabc \xff\xfe", &library, &library.repeat(9), &[7; 100_000]] {
        for level in [0, 1, 6, 9] {
            let (packed, mut output) = (compress_to_vec_zlib(original, level), vec![0; original.len()]);
            assert!(inflate(&packed, &mut output).is_some() && output == original, "level {level}");
            assert_eq!(inflate(&packed, &mut vec![0; original.len() + 1]), None);
            assert!(original.is_empty() || inflate(&packed, &mut output[1..]).is_none());
        }
    }
}

#[test]
fn damage_causes_no_panic_and_a_cut_is_refused() {
    const CHECKSUM_BYTES: usize = 4;
    let original = &Library::build(&["-O2"]).file()[..2000];
    let (packed, mut output) = (compress_to_vec_zlib(original, 6), vec![0; original.len()]);
    for offset in 0..packed.len() - CHECKSUM_BYTES {
        assert_eq!(inflate(&packed[..offset], &mut output), None);
        for bit in 0..8 {
            let mut damaged = packed.clone();
            damaged[offset] ^= 1 << bit;
            inflate(&damaged, &mut output);
        }
    }
}
