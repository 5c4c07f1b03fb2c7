//! What the handler knows of the virtual machine, and of the calling thread in it.

use super::call_trace::AsyncGetCallTrace;
use super::frozen::Continuations;
use crate::base::os::memory::read_checked;
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::{Acquire, Release};

/// Where HotSpot keeps things, from the table that it exports for debuggers. Each is a field's offset,
/// unless it says otherwise.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The address of the pointer to the array of code heaps.
    pub heaps: u64,
    /// Of its length and its data. None in JDK 8, where `heaps` leads to the only heap.
    pub heap_array: Option<(u64, u64)>,
    pub heap_low: u64,
    pub heap_high: u64,
    pub heap_segment_map: u64,
    pub heap_segment_shift: u64,
    pub block_is_used: u64,
    pub blob_name: u64,
    pub blob_size: u64,
    pub blob_frame_words: u64,
    pub blob_frame_complete: u64,
    pub blob_code: u64,
    /// From JDK 9 to 22 `blob_code` holds an address, and otherwise an offset.
    pub blob_code_is_offset: bool,
    pub blob_method: u64,
    /// The address of the pointer to the interpreter's code queue.
    pub interpreter: u64,
    pub queue_start: u64,
    pub queue_bytes: u64,
    pub method_constant_part: u64,
    pub constant_part_pool: u64,
    pub constant_part_number: u64,
    pub constant_part_words: u64,
    pub constant_part_code: u64,
    pub constant_part_code_bytes: u64,
    pub pool_class: u64,
    pub class_method_ids: u64,
    /// Whether a method's id is the address of a pointer to its record.
    pub ids_are_pointers: bool,
    /// In an interpreted frame.
    pub saved_bytecode_below_fp: u64,
    pub thread_state: u64,
    pub thread_last_sp: u64,
    pub thread_last_pc: u64,
    pub thread_last_fp: u64,
}

/// How to get from a thread to HotSpot's record of it. Its `thread_local` would not do, as reading one may allocate.
#[derive(Clone, Copy)]
pub struct ThreadAccess {
    /// HotSpot keeps the record under this key for its own signal handlers.
    pub key: libc::pthread_key_t,
    /// Of the `JNIEnv` in the record.
    pub env_offset: u64,
    /// The first word of every `JNIEnv`.
    pub jni_functions: u64,
}

/// It never changes once it is published, and anyone may read it.
pub struct Hotspot {
    pub layout: Layout,
    pub threads: ThreadAccess,
    pub continuations: Option<Continuations>,
    pub call_trace: AsyncGetCallTrace,
}

static HOTSPOT: AtomicPtr<Hotspot> = AtomicPtr::new(core::ptr::null_mut());

/// The calling thread, for the length of one sample.
pub struct JavaThread {
    pub record: u64,
    pub env: u64,
    pub layout: &'static Layout,
    pub continuations: Option<&'static Continuations>,
    pub call_trace: AsyncGetCallTrace,
}

impl JavaThread {
    /// Whether it is running Java's code, and so holds off any safepoint.
    pub(super) fn is_in_java(&self) -> bool {
        const THREAD_IN_JAVA: i32 = 8;
        // SAFETY: it is a field of the calling thread's record.
        unsafe { field::<i32>(self.record, self.layout.thread_state) == THREAD_IN_JAVA }
    }
}

impl Hotspot {
    /// # Safety
    /// It is true of a machine that has started, and whose library stays loaded.
    pub unsafe fn publish(&'static self) {
        HOTSPOT.store((&raw const *self).cast_mut(), Release);
    }

    #[inline]
    pub fn get() -> Option<&'static Self> {
        // SAFETY: only `publish` stores there.
        unsafe { HOTSPOT.load(Acquire).as_ref() }
    }

    /// None unless it is a Java thread. The collector's threads have records too, of another kind.
    pub(super) fn current_thread(&'static self, has_java_frames: bool) -> Option<JavaThread> {
        // SAFETY: glibc only reads the thread's own descriptor.
        let record = unsafe { libc::pthread_getspecific(self.threads.key) } as u64;
        let env = record.wrapping_add(self.threads.env_offset);
        let is_java =
            record != 0 && (has_java_frames || read_checked(env) == Some(self.threads.jni_functions));
        is_java.then_some(JavaThread {
            record,
            env,
            layout: &self.layout,
            continuations: self.continuations.as_ref(),
            call_trace: self.call_trace,
        })
    }
}

/// # Safety
/// There is readable memory there. Another thread may be writing it.
pub(super) unsafe fn field<T: Copy>(object: u64, offset: u64) -> T {
    // SAFETY: the caller's promise. HotSpot aligns its fields.
    unsafe { (object.wrapping_add(offset) as *const T).read_volatile() }
}
