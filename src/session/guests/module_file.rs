//! What a guest's profile says of the file that its addresses refer to.

use crate::base::wasm_id::{MAGIC, WasmId};
use crate::error::{Error, Quoted};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

const MAX_PATH_BYTES: usize = libc::PATH_MAX as usize - 256;

/// The lines of one mapping, in which an address is an offset in the module.
pub fn mapping_of(module: &[u8]) -> Result<Vec<u8>, Error> {
    let absolute =
        std::path::absolute(OsStr::from_bytes(module)).map(|path| path.into_os_string().into_vec());
    let is_plain = |path: &Vec<u8>| path.len() <= MAX_PATH_BYTES && !path.iter().any(u8::is_ascii_control);
    let path = absolute.ok().filter(is_plain).ok_or_else(|| {
        Error::invalid(format!(
            "module cannot be {}; give the path of the guest's file, on one line and in {MAX_PATH_BYTES} bytes",
            Quoted(module.get(..100).unwrap_or(module))
        ))
    })?;
    // As a comment, the line is no second mapping to either pprof.
    let id_line = id_of(OsStr::from_bytes(&path).as_ref())
        .map(|id| [b"# 00000000-ffffffff ", &*path, b" (@0) ", id.text().as_bytes(), b"\n"].concat());
    Ok([&id_line.unwrap_or_default()[..], b"00000000-ffffffff r-xp 00000000 00:00 0 ", &path, b"\n"].concat())
}

/// None unless it is a WebAssembly file that can be read.
fn id_of(path: &Path) -> Option<WasmId> {
    // Merely opening a device can act on it.
    path.is_file().then_some(())?;
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path).ok()?;
    let (mut reader, mut id) = (BufReader::with_capacity(1 << 16, file), WasmId::default());
    reader.fill_buf().ok()?.starts_with(&MAGIC).then_some(())?;
    while let bytes @ [_, ..] = reader.fill_buf().ok()? {
        let length = bytes.len();
        id.add(bytes);
        reader.consume(length);
    }
    Some(id)
}
