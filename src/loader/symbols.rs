//! Looks up exported symbols. A `dlsym` that fails allocates its message under the loader's lock, so we look first.

use super::dynamic::Dynamic;
use super::objects::{self, Loaded, Object};
use crate::base::arch;
use object::elf::{STT_FUNC, STT_GNU_IFUNC, STT_OBJECT, STT_TLS};
use std::ffi::{CStr, c_void};

fn defined_in(object: &Object, name: &CStr) -> Option<usize> {
    let dynamic = Dynamic::of(object);
    dynamic.definitions(name.to_bytes()).next().map(|symbol| dynamic.address_of(symbol))
}

/// In the object that was loaded first, even one that was loaded for itself. The symbol is not an IFUNC.
pub fn first_definition(name: &CStr) -> Option<usize> {
    objects::find(|object| defined_in(object, name))
}

/// The same, in the object that holds `address`.
pub fn definition(address: usize, name: &CStr) -> Option<usize> {
    objects::find(|object| object.segment_at(address).map(|_| defined_in(object, name))).flatten()
}

pub fn is_defined(name: &CStr) -> bool {
    first_definition(name).is_some()
}

/// In an object other than ours. If not, there is no need to ask the loader.
pub fn may_be_defined_elsewhere(name: &CStr) -> bool {
    objects::find(|object| {
        (!object.is_ours() && Dynamic::of(object).may_define(name.to_bytes())).then_some(())
    })
    .is_some()
}

/// Whoever else defines the name. It is not an IFUNC.
pub fn libc_function(name: &str) -> Option<usize> {
    objects::find(|object| {
        let dynamic = Some(Dynamic::of(object)).filter(Dynamic::is_libc)?;
        dynamic.newest_definition(name.as_bytes()).map(|symbol| dynamic.address_of(symbol))
    })
}

/// The segment that has libc's code, if that can be read.
pub fn libc_code() -> Option<std::ops::Range<usize>> {
    let is_code = |(_, flags): &(_, u32)| flags & (libc::PF_R | libc::PF_X) == libc::PF_R | libc::PF_X;
    objects::find(|object| {
        Dynamic::of(object).is_libc().then(|| object.segments(libc::PT_LOAD).find(is_code))?
    })
    .map(|(range, _)| range)
}

/// libc's own function, if an object that comes before libc defines the name too.
pub fn libc_behind_wrapper(name: &str) -> Option<usize> {
    let mut is_wrapped = false;
    let found = objects::find(|object| {
        let dynamic = Dynamic::of(object);
        let is_function =
            |symbol: &&libc::Elf64_Sym| [STT_FUNC.0, STT_GNU_IFUNC.0].contains(&(symbol.st_info & 0xf));
        let symbol = dynamic.newest_definition(name.as_bytes()).filter(is_function)?;
        is_wrapped |= !dynamic.is_libc();
        dynamic.is_libc().then(|| (dynamic.address_of(symbol), symbol.st_info & 0xf == STT_GNU_IFUNC.0))
    });
    let (address, is_ifunc) = found.filter(|_| is_wrapped)?;
    // SAFETY: libc is never unloaded, and an IFUNC's address is that of a function which chooses among its variants.
    Some(if is_ifunc { unsafe { arch::resolve_ifunc(address) } } else { address })
}

/// The address, the size and whether it is data, in the first library that exports the name. Unlike `dlopen`, it runs no
/// constructor.
pub fn library_definition(name: &CStr) -> Option<(usize, u64, bool)> {
    let (address, size, kind) = objects::find(|object| {
        let dynamic = Some(Dynamic::of(object)).filter(|_| !object.name.is_empty())?;
        let symbol = dynamic.newest_definition(name.to_bytes())?;
        Some((dynamic.address_of(symbol), symbol.st_size, symbol.st_info & 0xf))
    })?;
    if kind == STT_GNU_IFUNC.0 {
        // SAFETY: its address is that of a function which chooses among its variants.
        return Some((unsafe { arch::resolve_ifunc(address) }, 0, false));
    }
    (kind != STT_TLS.0).then_some((address, size, kind == STT_OBJECT.0))
}

/// As a library of the program's would find it, or NULL.
pub fn global_symbol(name: &CStr) -> *mut c_void {
    symbol_in(libc::RTLD_DEFAULT, name)
}

/// `library` is a handle of the loader's.
pub fn symbol_in(library: *mut c_void, name: &CStr) -> *mut c_void {
    if !is_defined(name) {
        return std::ptr::null_mut();
    }
    // SAFETY: the name is a C string. Reading the error clears it, so that the host does not find it.
    unsafe {
        let address = libc::dlsym(library, name.as_ptr());
        if address.is_null() {
            libc::dlerror();
        }
        address
    }
}

pub fn object_of(address: *const c_void) -> Option<libc::Dl_info> {
    // SAFETY: `Dl_info` is plain pointers, which `dladdr` fills.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0).then_some(info)
    }
}

/// Our wrappers and our handler outlive any profile, so `dlclose` must not unmap them.
pub fn pin_ours(ours: &Loaded) {
    if !ours.is_permanent {
        // SAFETY: the library is loaded already, so no code runs.
        unsafe {
            libc::dlopen(ours.name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE)
        };
    }
}
