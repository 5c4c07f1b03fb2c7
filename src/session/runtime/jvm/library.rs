//! What `libjvm.so` exports: `AsyncGetCallTrace`, and where its tables say that things are.

use super::Vm;
use super::tables::{Tables, int_variable, variable};
use crate::base::arch::hotspot as cpu;
use crate::base::os::memory::Reader;
use crate::base::os::signal::with_all_blocked;
use crate::loader::{object_of, symbol_in};
use crate::sampler::runtime::java::{AsyncGetCallTrace, Layout};
use std::ffi::c_void;
use std::ops::Range;

pub struct Library {
    pub call_trace: AsyncGetCallTrace,
    pub tables: Tables,
    pub layout: Layout,
    /// The addresses of these variables.
    code_bounds: [u64; 2],
    heap: u64,
    thread_count: u64,
    /// The offsets that lead from a thread's record to its id.
    thread_system_part: u64,
    system_part_tid: u64,
}

impl Tables {
    fn is_of_jdk_8(&self) -> bool {
        self.has("CodeCache::_heap")
    }

    fn code_bounds(&self) -> Result<[u64; 2], &'static str> {
        if !self.is_of_jdk_8() {
            return Ok([self.get("CodeCache::_low_bound")?, self.get("CodeCache::_high_bound")?]);
        }
        // The library's constructors make that heap.
        let heap = variable(self.get("CodeCache::_heap")?).filter(|&heap| heap != 0).ok_or("code heap")?;
        let memory = heap + self.get("CodeHeap::_memory")?;
        Ok([
            memory + self.get("VirtualSpace::_low_boundary")?,
            memory + self.get("VirtualSpace::_high_boundary")?,
        ])
    }

    fn layout(&self) -> Result<Layout, &'static str> {
        let (memory, anchor) = (self.get("CodeHeap::_memory")?, self.get("JavaThread::_anchor")?);
        let (heap_array, saved_bytecode_below_fp) = if self.is_of_jdk_8() {
            (None, cpu::SAVED_BYTECODE_BELOW_FP_IN_JDK_8)
        } else {
            let length = self.get("GrowableArrayBase::_len GenericGrowableArray::_len")?;
            (Some((length, self.get("GrowableArray<int>::_data")?)), cpu::SAVED_BYTECODE_BELOW_FP)
        };
        Ok(Layout {
            heaps: self.get("CodeCache::_heaps CodeCache::_heap")?,
            heap_array,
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
            constant_part_words: self.get("ConstMethod::_constMethod_size")?,
            constant_part_code: self.get("ConstMethod")?,
            constant_part_code_bytes: self.get("ConstMethod::_code_size")?,
            pool_class: self.get("ConstantPool::_pool_holder")?,
            class_method_ids: self.get("InstanceKlass::_methods_jmethod_ids")?,
            // The agent's thread finds that out.
            ids_are_pointers: false,
            saved_bytecode_below_fp,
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
        let tables = Tables::read(handle).ok_or("gHotSpotVMStructs")?;
        Ok(Self {
            call_trace,
            layout: tables.layout()?,
            code_bounds: tables.code_bounds()?,
            heap: tables.get("Universe::_collectedHeap")?,
            thread_count: tables.get("Threads::_number_of_threads")?,
            thread_system_part: tables.get("JavaThread::_osthread Thread::_osthread")?,
            system_part_tid: tables.get("OSThread::_thread_id")?,
            tables,
        })
    }

    pub fn has_virtual_threads(&self) -> bool {
        self.tables.has("JavaThread::_vthread")
    }

    /// Whether the kernel learns the start of each thread's name.
    pub fn names_threads(&self) -> bool {
        !self.tables.is_of_jdk_8()
    }

    /// HotSpot starts three threads of its own as it becomes ready for others.
    pub fn takes_threads(&self) -> bool {
        int_variable(self.thread_count) > Some(3)
    }

    /// Has the compilers note the line of every instruction, as they do for a JVMTI agent that asks.
    pub fn keep_all_lines(&self) {
        if let Some(flag) = self.tables.flag("DebugNonSafepoints") {
            // SAFETY: each compilation reads it once, as it begins.
            unsafe { flag.turn_on_by_default() };
        }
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
