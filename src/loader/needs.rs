//! What another program's loader must be like to take this library.

use super::dynamic::Dynamic;
use super::objects;
use crate::base::linkage::{Needs, newest_glibc_in};
use crate::base::os::file::{self, Identity};

/// It takes the loader's lock.
pub fn needs() -> Needs {
    let loader = objects::find(|object| {
        Dynamic::of(object).definitions(b"_rtld_global").next()?;
        file::path_status(object.name).ok().map(|status| Identity::of(&status))
    });
    let glibc =
        objects::find(|object| object.is_ours().then(|| newest_glibc_in(Dynamic::of(object).strings)));
    Needs { loader, glibc: glibc.flatten().unwrap_or(0) }
}
