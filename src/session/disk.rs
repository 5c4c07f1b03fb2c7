//! Whether a profile's file system may keep a writer waiting for long.

use std::ffi::CString;
use std::mem::MaybeUninit;

/// ext2 to ext4, XFS, Btrfs, F2FS, ZFS, bcachefs, FAT, overlayfs, tmpfs and ramfs. Any other may be on a network.
const LOCAL: [u32; 10] = [
    0xef53,
    0x5846_5342,
    0x9123_683e,
    0xf2f5_2010,
    0x2fc1_2fc1,
    0xca45_1a4e,
    0x4d44,
    0x794c_7630,
    0x0102_1994,
    0x8584_58f6,
];

/// `pattern` is an absolute path. Its file need not exist, and may have marks in its name.
pub fn may_hang(pattern: &[u8]) -> bool {
    let ends = pattern.iter().enumerate().filter(|&(_, &byte)| byte == b'/').map(|(index, _)| index + 1);
    let mut paths = ends.chain([pattern.len()]).rev().filter_map(|end| CString::new(&pattern[..end]).ok());
    let kind_of = |path: CString| {
        let mut status = MaybeUninit::<libc::statfs>::uninit();
        // SAFETY: the call reads the path, and fills the status if it succeeds.
        unsafe {
            (libc::statfs(path.as_ptr(), status.as_mut_ptr()) == 0)
                .then(|| status.assume_init().f_type as u32)
        }
    };
    paths.find_map(kind_of).is_some_and(|kind| !LOCAL.contains(&kind))
}
