//! Generated code gets its names from the C calls, a perf map or a jitdump.

mod jitdump;
mod named_code;
mod node;
mod perf_map;

use std::path::PathBuf;

const FILES: [&str; 2] = ["out.pb.gz", "out.prof"];

/// A map in `/tmp` that a program of the test wrote. It is removed when dropped.
struct MapFile(PathBuf);

impl Drop for MapFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}
