//! What `libjvm.so` exports: `AsyncGetCallTrace`, and the table of fields that debuggers read.

use super::Vm;
use crate::base::os::memory::{Reader, read_if_mapped};
use crate::base::os::signal::with_all_blocked;
use crate::loader::{object_of, symbol_in};
use crate::sampler::runtime::java::{AsyncGetCallTrace, Layout};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::ops::Range;

pub struct Library {
    pub call_trace: AsyncGetCallTrace,
    pub layout: Layout,
    /// The addresses of these variables.
    code_bounds: [u64; 2],
    heap: u64,
    /// The offsets that lead from a thread's record to its id.
    thread_system_part: u64,
    system_part_tid: u64,
}

/// By `Type::field`: a field's offset, or a static one's address.
struct Fields(HashMap<String, u64>);

/// One of the library's, or 0.
fn variable(address: u64) -> Option<u64> {
    // SAFETY: the library is never unloaded.
    unsafe { read_if_mapped(address) }
}

impl Fields {
    fn read(handle: *mut c_void) -> Option<Self> {
        let word = |name: &str| {
            variable(symbol_in(handle, &CString::new(format!("gHotSpotVMStruct{name}")).ok()?) as u64)
        };
        let parts = ["TypeName", "FieldName", "IsStatic", "Offset", "Address"];
        let [kind, field, is_static, offset, address] = parts.map(|part| word(&format!("Entry{part}Offset")));
        let (mut entry, stride, mut fields) = (word("s")?, word("EntryArrayStride")?, HashMap::new());
        // SAFETY: those variables describe the table's entries, whose last has no type.
        unsafe {
            let text = |place: u64| Some(CStr::from_ptr((place as *const *const c_char).read().as_ref()?));
            while let Some(kind) = text(entry + kind?) {
                let value = if ((entry + is_static?) as *const i32).read() != 0 { address? } else { offset? };
                let name = format!("{}::{}", kind.to_string_lossy(), text(entry + field?)?.to_string_lossy());
                fields.insert(name, ((entry + value) as *const u64).read());
                entry += stride;
            }
        }
        Some(Self(fields))
    }

    /// `names` has its name in each version, with spaces between.
    fn get(&self, names: &'static str) -> Result<u64, &'static str> {
        names.split(' ').find_map(|name| self.0.get(name).copied()).ok_or(names)
    }

    fn layout(&self) -> Result<Layout, &'static str> {
        let (memory, anchor) = (self.get("CodeHeap::_memory")?, self.get("JavaThread::_anchor")?);
        Ok(Layout {
            heaps: self.get("CodeCache::_heaps")?,
            array_length: self.get("GrowableArrayBase::_len GenericGrowableArray::_len")?,
            array_data: self.get("GrowableArray<int>::_data")?,
            heap_low: memory + self.get("VirtualSpace::_low")?,
            heap_high: memory + self.get("VirtualSpace::_high")?,
            heap_segment_map: self.get("CodeHeap::_segmap")? + self.get("VirtualSpace::_low")?,
            heap_segment_shift: self.get("CodeHeap::_log2_segment_size")?,
            block_is_used: self.get("HeapBlock::Header::_used")?,
            blob_name: self.get("CodeBlob::_name")?,
            blob_size: self.get("CodeBlob::_size")?,
            blob_frame_words: self.get("CodeBlob::_frame_size")?,
            blob_frame_complete: self.get("CodeBlob::_frame_complete_offset")?,
            blob_code: self.get("CodeBlob::_code_begin CodeBlob::_code_offset")?,
            blob_code_is_offset: self.get("CodeBlob::_code_begin").is_err(),
            blob_method: self.get("CompiledMethod::_method nmethod::_method")?,
            interpreter: self.get("AbstractInterpreter::_code")?,
            queue_start: self.get("StubQueue::_stub_buffer")?,
            queue_bytes: self.get("StubQueue::_buffer_limit")?,
            method_constant_part: self.get("Method::_constMethod")?,
            constant_part_pool: self.get("ConstMethod::_constants")?,
            constant_part_number: self.get("ConstMethod::_method_idnum")?,
            pool_class: self.get("ConstantPool::_pool_holder")?,
            class_method_ids: self.get("InstanceKlass::_methods_jmethod_ids")?,
            thread_state: self.get("JavaThread::_thread_state")?,
            thread_last_sp: anchor + self.get("JavaFrameAnchor::_last_Java_sp")?,
            thread_last_pc: anchor + self.get("JavaFrameAnchor::_last_Java_pc")?,
            thread_last_fp: anchor + self.get("JavaFrameAnchor::_last_Java_fp")?,
        })
    }
}

impl Library {
    /// The error names what is missing.
    pub fn of(vm: Vm) -> Result<Self, &'static str> {
        let path = object_of(vm.table()).ok_or("library")?.dli_fname;
        // SAFETY: it is loaded already, so no code runs. The handle is never closed, which keeps it so.
        let handle = unsafe { libc::dlopen(path, libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        // SAFETY: that is the function's type.
        let call_trace = unsafe {
            std::mem::transmute::<*mut c_void, Option<AsyncGetCallTrace>>(symbol_in(
                handle,
                c"AsyncGetCallTrace",
            ))
        };
        let call_trace = call_trace.ok_or("AsyncGetCallTrace")?;
        let fields = Fields::read(handle).ok_or("gHotSpotVMStructs")?;
        Ok(Self {
            call_trace,
            layout: fields.layout()?,
            code_bounds: [fields.get("CodeCache::_low_bound")?, fields.get("CodeCache::_high_bound")?],
            heap: fields.get("Universe::_collectedHeap")?,
            thread_system_part: fields.get("JavaThread::_osthread Thread::_osthread")?,
            system_part_tid: fields.get("OSThread::_thread_id")?,
        })
    }

    /// All the room for generated code. It is empty until the machine has made that.
    pub fn code(&self) -> Range<u64> {
        let [start, end] = self.code_bounds.map(|bound| variable(bound).unwrap_or(0));
        start..end
    }

    /// The machine makes its heap after it has loaded its agents.
    pub fn has_heap(&self) -> bool {
        variable(self.heap) != Some(0)
    }

    /// The thread may end meanwhile, so check afterwards that it still has this record.
    pub fn tid_of(&self, record: u64) -> Option<i32> {
        with_all_blocked(|_| {
            let mut memory = Reader::new();
            let system_part: u64 = memory.read(record + self.thread_system_part)?;
            memory.read(system_part.wrapping_add(self.system_part_tid)).map(i32::from_ne_bytes)
        })
    }
}
