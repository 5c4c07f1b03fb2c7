//! The few functions of JNI and JVMTI that we call. Each is found by its place in a table, which their
//! specifications fix for all versions.
//!
//! Only the machine makes these handles. Use a `Jni` on its own thread, and the others on threads that have one.

use crate::sampler::runtime::java::Call;
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};

const JNI_VERSION_1_6: i32 = 0x0001_0006;
const JVMTI_VERSION_1_0: i32 = 0x3001_0000;

/// Calls entry `$index` of a handle's table.
macro_rules! call {
    ($handle:expr, $index:expr, ($($argument:expr => $kind:ty),*) -> $result:ty) => {
        // SAFETY: a handle leads to its table, and the specification gives the entry this type.
        unsafe {
            let entry = ($handle.0 as *const *const usize).read().add($index).read();
            std::mem::transmute::<usize, unsafe extern "C" fn(usize $(, $kind)*) -> $result>(entry)($handle.0 $(, $argument)*)
        }
    };
}

/// JVMTI numbers its functions from 1, and each returns 0 or an error.
macro_rules! jvmti {
    ($handle:expr, $number:expr $(, $argument:expr => $kind:ty)*) => {{
        let error = call!($handle, $number - 1, ($($argument => $kind),*) -> i32);
        (error == 0).then_some(())
    }};
}

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Vm(usize);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Jni(usize);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Jvmti(usize);

/// A reference to a Java object, which may be a class or a thread.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Object(usize);

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Field(usize);

/// One of HotSpot's extensions.
#[derive(Clone, Copy)]
pub struct VirtualThreadOf(unsafe extern "C" fn(Jvmti, ...) -> i32);

#[derive(Clone, Copy)]
#[repr(C)]
struct Extension {
    function: unsafe extern "C" fn(Jvmti, ...) -> i32,
    name: *mut c_char,
    /// Its description, parameters and errors.
    rest: [usize; 5],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Line {
    pub first_index: i64,
    pub number: i32,
}

#[repr(C)]
struct ThreadInfo {
    name: *mut c_char,
    priority: i32,
    is_daemon: u8,
    group: Object,
    class_loader: Object,
}

impl Vm {
    /// Lies in the machine's library.
    pub fn table(self) -> *const c_void {
        // SAFETY: a handle leads to its table.
        unsafe { (self.0 as *const *const c_void).read() }
    }

    fn env(self, version: i32) -> Option<usize> {
        let mut env = 0;
        let status = call!(self, 6, (&mut env => *mut usize, version => i32) -> i32);
        (status == 0).then_some(env)
    }

    /// None unless the caller is one of its threads.
    pub fn jni(self) -> Option<Jni> {
        self.env(JNI_VERSION_1_6).map(Jni)
    }

    /// # Safety
    /// The machine has not started yet, or the caller is one of its threads.
    pub unsafe fn jvmti(self) -> Option<Jvmti> {
        self.env(JVMTI_VERSION_1_0).map(Jvmti)
    }

    /// Makes the caller one of its threads while `work` runs.
    ///
    /// # Safety
    /// The machine has started.
    pub unsafe fn attached<T>(self, name: &CStr, work: impl FnOnce() -> T) -> Option<T> {
        #[repr(C)]
        struct Arguments(i32, *const c_char, Object);
        let arguments = Arguments(JNI_VERSION_1_6, name.as_ptr(), Object::default());
        let status = call!(self, 7, (&mut 0 => *mut usize, &arguments => *const Arguments) -> i32);
        let result = (status == 0).then(work)?;
        call!(self, 5, () -> i32);
        Some(result)
    }
}

impl Jni {
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    pub fn table(self) -> u64 {
        // SAFETY: a handle leads to its table.
        unsafe { (self.0 as *const u64).read() }
    }

    pub fn vm(self) -> Option<Vm> {
        let mut vm = 0;
        let status = call!(self, 219, (&mut vm => *mut usize) -> i32);
        (status == 0).then_some(Vm(vm))
    }

    pub fn has_exception(self) -> bool {
        let answer = call!(self, 228, () -> u8);
        answer != 0
    }

    /// Clears the exception of a call that failed.
    fn checked(self, result: usize) -> Option<usize> {
        if self.has_exception() {
            call!(self, 17, () -> ());
        }
        (result != 0).then_some(result)
    }

    /// The references that `work` is given end with it.
    pub fn with_frame<T>(self, work: impl FnOnce() -> Option<T>) -> Option<T> {
        let status = call!(self, 19, (16 => i32) -> i32);
        self.checked((status == 0).into())?;
        let result = work();
        call!(self, 20, (0 => usize) -> usize);
        result
    }

    pub fn keep(self, object: Object) -> Option<Object> {
        self.checked(call!(self, 21, (object => Object) -> usize)).map(Object)
    }

    pub fn release(self, kept: Object) {
        call!(self, 22, (kept => Object) -> ());
    }

    /// Declares the references first, or `-Xcheck:jni` would warn of their number.
    fn visit_all(self, objects: Vec<Object>, visit: impl FnMut(Object)) {
        call!(self, 26, (objects.len() as i32 + 16 => i32) -> i32);
        self.checked(0);
        objects.into_iter().for_each(visit);
    }

    pub fn class(self, name: &CStr) -> Option<Object> {
        self.checked(call!(self, 6, (name.as_ptr() => *const c_char) -> usize)).map(Object)
    }

    fn member(self, entry: usize, class: Object, name: &CStr, signature: &CStr) -> Option<usize> {
        let (name, signature) = (name.as_ptr(), signature.as_ptr());
        self.checked(
            call!(self, entry, (class => Object, name => *const c_char, signature => *const c_char) -> usize),
        )
    }

    pub fn method(self, class: Object, name: &CStr, signature: &CStr) -> Option<u64> {
        self.member(33, class, name, signature).map(|id| id as u64)
    }

    pub fn static_method(self, class: Object, name: &CStr, signature: &CStr) -> Option<u64> {
        self.member(113, class, name, signature).map(|id| id as u64)
    }

    pub fn field(self, class: Object, name: &CStr, signature: &CStr) -> Option<Field> {
        self.member(94, class, name, signature).map(Field)
    }

    pub fn static_object(self, class: Object, name: &CStr, signature: &CStr) -> Option<Object> {
        let field = self.member(144, class, name, signature).map(Field)?;
        self.checked(call!(self, 145, (class => Object, field => Field) -> usize)).map(Object)
    }

    /// `arguments` must be those of the method's signature. None for a result of 0.
    fn invoke(self, entry: usize, receiver: Object, method: u64, arguments: &[usize]) -> Option<usize> {
        self.checked(call!(self, entry, (receiver => Object, method => u64, arguments.as_ptr() => *const usize) -> usize))
    }

    /// For a method that takes nothing, and returns an object.
    pub fn call(self, receiver: Object, method: u64) -> Option<Object> {
        self.invoke(36, receiver, method, &[]).map(Object)
    }

    /// The same for one that returns a boolean. False if it throws.
    pub fn call_boolean(self, receiver: Object, method: u64) -> bool {
        let answer = call!(self, 39, (receiver => Object, method => u64, null() => *const usize) -> u8);
        self.checked(answer.into()).is_some()
    }

    /// For a static method that takes nothing, and returns an object.
    pub fn call_static(self, class: Object, method: u64) -> Option<Object> {
        self.invoke(116, class, method, &[]).map(Object)
    }

    /// For a method that takes two objects. None for a result of 0.
    pub fn call_long(self, receiver: Object, method: u64, arguments: &[Object; 2]) -> Option<u64> {
        self.invoke(54, receiver, method, &arguments.map(|object| object.0)).map(|result| result as u64)
    }

    /// The same for one that takes an object and an offset.
    pub fn read_long(self, receiver: Object, method: u64, object: Object, offset: u64) -> Option<u64> {
        self.invoke(54, receiver, method, &[object.0, offset as usize]).map(|result| result as u64)
    }

    pub fn string(self, text: &CStr) -> Option<Object> {
        self.checked(call!(self, 167, (text.as_ptr() => *const c_char) -> usize)).map(Object)
    }

    pub fn is_instance(self, object: Object, class: Object) -> bool {
        let answer = call!(self, 32, (object => Object, class => Object) -> u8);
        answer != 0
    }

    pub fn object_in(self, object: Object, field: Field) -> Option<Object> {
        self.checked(call!(self, 95, (object => Object, field => Field) -> usize)).map(Object)
    }

    /// It inherits no thread-local values, as that would run the program's code. JDK 8 has no way to say so.
    fn new_thread(self, group: Object, name: &CStr) -> Option<Object> {
        let signatures = [
            c"(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;Ljava/lang/String;JZ)V",
            c"(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;Ljava/lang/String;J)V",
        ];
        let class = self.class(c"java/lang/Thread")?;
        let constructor =
            signatures.into_iter().find_map(|signature| self.method(class, c"<init>", signature))?;
        self.invoke(30, class, constructor, &[group.0, 0, self.string(name)?.0, 0, 0]).map(Object)
    }

    /// The address of HotSpot's own record of a thread. None if it is not running.
    pub fn record_of(self, thread: Object) -> Option<u64> {
        let field = self.field(self.class(c"java/lang/Thread")?, c"eetop", c"J")?;
        Some(call!(self, 101, (thread => Object, field => Field) -> u64)).filter(|&record| record != 0)
    }
}

impl Jvmti {
    fn free<T>(self, memory: *mut T) {
        jvmti!(self, 47, memory.cast() => *mut c_void);
    }

    fn text(self, get: impl FnOnce(*mut *mut c_char) -> Option<()>) -> Option<Vec<u8>> {
        let mut text = null_mut();
        get(&mut text)?;
        self.take_text(text)
    }

    fn take_text(self, text: *mut c_char) -> Option<Vec<u8>> {
        (!text.is_null()).then_some(())?;
        // SAFETY: the machine gave a C string.
        let bytes = unsafe { CStr::from_ptr(text) }.to_bytes().to_vec();
        self.free(text);
        Some(bytes)
    }

    fn list<T: Copy>(self, get: impl FnOnce(*mut i32, *mut *mut T) -> Option<()>) -> Vec<T> {
        let (mut count, mut items) = (0, null_mut());
        if get(&mut count, &mut items).is_none() || items.is_null() {
            return Vec::new();
        }
        // SAFETY: the machine gave that many.
        let list = unsafe { std::slice::from_raw_parts(items, count as usize) }.to_vec();
        self.free(items);
        list
    }

    /// By its place among the bits of `jvmtiCapabilities`.
    pub fn add_capability(self, bit: u32) {
        jvmti!(self, 142, &(1 << bit) => *const u128);
    }

    /// `callbacks` begins with the first event's.
    pub fn set_callbacks(self, callbacks: &[*const ()]) {
        jvmti!(self, 122, callbacks.as_ptr() => *const *const (), size_of_val(callbacks) as i32 => i32);
    }

    pub fn enable(self, event: usize) {
        jvmti!(self, 2, 1 => i32, event as i32 => i32, 0 => usize);
    }

    pub fn repeat_past(self, event: usize) {
        jvmti!(self, 123, event as i32 => i32);
    }

    pub fn for_each_class(self, jni: Jni, visit: impl FnMut(Object)) {
        jni.visit_all(
            self.list(|count, items| jvmti!(self, 78, count => *mut i32, items => *mut *mut Object)),
            visit,
        );
    }

    pub fn for_each_thread(self, jni: Jni, visit: impl FnMut(Object)) {
        jni.visit_all(
            self.list(|count, items| jvmti!(self, 4, count => *mut i32, items => *mut *mut Object)),
            visit,
        );
    }

    pub fn methods_of(self, class: Object) -> Vec<u64> {
        self.list(|count, items| jvmti!(self, 52, class => Object, count => *mut i32, items => *mut *mut u64))
    }

    pub fn class_of(self, method: u64) -> Option<Object> {
        let mut class = Object::default();
        jvmti!(self, 65, method => u64, &mut class => *mut Object).map(|()| class)
    }

    pub fn method_name(self, method: u64) -> Option<Vec<u8>> {
        self.text(|name| jvmti!(self, 64, method => u64, name => *mut *mut c_char, 0 => usize, 0 => usize))
    }

    pub fn lines_of(self, method: u64) -> Vec<Line> {
        self.list(|count, items| jvmti!(self, 70, method => u64, count => *mut i32, items => *mut *mut Line))
    }

    pub fn class_signature(self, class: Object) -> Option<Vec<u8>> {
        self.text(|name| jvmti!(self, 48, class => Object, name => *mut *mut c_char, 0 => usize))
    }

    pub fn source_file(self, class: Object) -> Option<Vec<u8>> {
        self.text(|name| jvmti!(self, 50, class => Object, name => *mut *mut c_char))
    }

    pub fn current_thread(self) -> Option<Object> {
        let mut thread = Object::default();
        jvmti!(self, 18, &mut thread => *mut Object).map(|()| thread)
    }

    pub fn thread_name(self, thread: Object) -> Option<Vec<u8>> {
        let none = Object::default();
        let mut info =
            ThreadInfo { name: null_mut(), priority: 0, is_daemon: 0, group: none, class_loader: none };
        jvmti!(self, 9, thread => Object, &mut info => *mut ThreadInfo)?;
        self.take_text(info.name)
    }

    /// Leaf first.
    pub fn calls_of(self, thread: Object, most: usize) -> Vec<Call> {
        let (mut frames, mut count) = (Vec::<[u64; 2]>::with_capacity(most), 0);
        let room = frames.as_mut_ptr();
        if jvmti!(self, 104, thread => Object, 0 => i32, most as i32 => i32, room => *mut [u64; 2], &mut count => *mut i32).is_some() {
            // SAFETY: the machine filled that many.
            unsafe { frames.set_len(count as usize) };
        }
        frames.into_iter().map(|[method, index]| Call { bytecode_index: index as i32, method }).collect()
    }

    /// Call it once, since the machine's descriptions of its extensions are not freed.
    pub fn find_virtual_thread_of(self) -> Option<VirtualThreadOf> {
        let all =
            self.list(|count, items| jvmti!(self, 124, count => *mut i32, items => *mut *mut Extension));
        let is_it = |it: &Extension| {
            self.take_text(it.name).is_some_and(|name| name == b"com.sun.hotspot.functions.GetVirtualThread")
        };
        all.into_iter().find(is_it).map(|extension| VirtualThreadOf(extension.function))
    }

    pub fn virtual_thread_of(self, function: VirtualThreadOf, carrier: Object) -> Option<Object> {
        let mut thread = 0_usize;
        // SAFETY: it takes a thread, and a place for another.
        let error = unsafe { function.0(self, carrier.0, &raw mut thread) };
        (error == 0 && thread != 0).then_some(Object(thread))
    }

    /// An agent's thread is in none of the lists that a program can ask for.
    pub fn start_thread(self, jni: Jni, body: extern "C" fn(Jvmti, Jni)) -> Option<()> {
        const NORMAL_PRIORITY: i32 = 5;
        let groups = self.list(|count, items| jvmti!(self, 13, count => *mut i32, items => *mut *mut Object));
        let thread = jni.new_thread(*groups.first()?, c"sigprof")?;
        jvmti!(self, 12, thread => Object, body as *const () => *const (), null() => *const (), NORMAL_PRIORITY => i32)
    }
}
