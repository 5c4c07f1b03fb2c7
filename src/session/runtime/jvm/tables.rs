//! The tables that HotSpot exports for debuggers: its fields, the sizes of its types, and its flags.

use crate::base::os::memory::read_if_mapped;
use crate::loader::symbol_in;
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_void};

/// The low bits of a flag's attributes say who set it, and are 0 if nobody did.
const FLAG_ORIGIN: u64 = 0xf;

/// By `Type::field`, a field's offset or a static one's address. By `Type`, its size.
pub struct Tables(HashMap<String, u64>);

/// One that is true or false.
#[derive(Clone, Copy)]
pub struct Flag {
    address: u64,
    is_default: bool,
}

/// One of the library's.
pub fn variable(address: u64) -> Option<u64> {
    // SAFETY: the library is never unloaded.
    unsafe { read_if_mapped(address) }
}

/// One of the library's, of type `int`.
pub fn int_variable(address: u64) -> Option<u32> {
    // SAFETY: the library is never unloaded.
    unsafe { read_if_mapped(address) }.map(u32::from_ne_bytes)
}

/// # Safety
/// There is a pointer there, which is NULL or leads to one of the library's strings.
unsafe fn text(place: u64) -> Option<&'static str> {
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr((place as *const *const c_char).read().as_ref()?).to_str().ok() }
}

impl Tables {
    pub fn read(handle: *mut c_void) -> Option<Self> {
        let word =
            |name: &str| variable(symbol_in(handle, &CString::new(format!("gHotSpotVM{name}")).ok()?) as u64);
        let part = |name: &str| word(&format!("{name}Offset"));
        let mut all = HashMap::new();
        // SAFETY: those variables describe the tables' entries, and the last of each table has no type.
        unsafe {
            let parts = ["TypeName", "FieldName", "IsStatic", "Offset", "Address"];
            let [kind, field, is_static, offset, address] =
                parts.map(|name| part(&format!("StructEntry{name}")));
            let (mut entry, stride) = (word("Structs")?, word("StructEntryArrayStride")?);
            while let Some(kind) = text(entry + kind?) {
                let value = if ((entry + is_static?) as *const i32).read() != 0 { address? } else { offset? };
                all.insert(
                    format!("{kind}::{}", text(entry + field?)?),
                    ((entry + value) as *const u64).read(),
                );
                entry += stride;
            }
            let (kind, size) = (part("TypeEntryTypeName")?, part("TypeEntrySize")?);
            let (mut entry, stride) = (word("Types")?, word("TypeEntryArrayStride")?);
            while let Some(kind) = text(entry + kind) {
                all.insert(kind.into(), ((entry + size) as *const u64).read());
                entry += stride;
            }
        }
        Some(Self(all))
    }

    /// `names` has its name in each version, with spaces between.
    pub fn get(&self, names: &'static str) -> Result<u64, &'static str> {
        names.split(' ').find_map(|name| self.0.get(name).copied()).ok_or(names)
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// From JDK 11 on.
    pub fn flag(&self, name: &str) -> Option<Flag> {
        let get = |name| self.get(name).ok();
        let (first, count) = (variable(get("JVMFlag::flags")?)?, variable(get("JVMFlag::numFlags")?)?);
        let (size, name_place) = (get("JVMFlag")?, get("JVMFlag::_name")?);
        let mut entries = (0..count).map(|index| first + index * size);
        // SAFETY: each entry has a name, or is the last.
        let entry = entries.find(|entry| unsafe { text(entry + name_place) } == Some(name))?;
        let is_default = variable(entry + get("JVMFlag::_flags")?)? & FLAG_ORIGIN == 0;
        Some(Flag { address: variable(entry + get("JVMFlag::_addr")?)?, is_default })
    }
}

impl Flag {
    pub fn is_on(self) -> bool {
        variable(self.address).is_some_and(|word| word as u8 != 0)
    }

    /// Does nothing if the user has chosen a value.
    ///
    /// # Safety
    /// The machine copes with a change at any time.
    pub unsafe fn turn_on_by_default(self) {
        if self.is_default {
            // SAFETY: it is a variable of one byte, and the rest is the caller's promise.
            unsafe { (self.address as *mut u8).write_volatile(1) };
        }
    }
}
