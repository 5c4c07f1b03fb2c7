//! Finds out how the machine keeps the frames of its virtual threads.

use super::interface::Jni;
use super::tables::{Tables, int_variable, variable};
use crate::sampler::runtime::java::frozen::{self, Continuations, Heap};
use std::ffi::CStr;

/// The size of a class's objects has flags in its low bits.
const SIZE_FLAGS: u64 = 7;

pub fn describe(tables: &Tables, jni: Jni) -> Option<Continuations> {
    let class = jni.class(c"jdk/internal/vm/Continuation")?;
    Some(Continuations {
        enter_special: jni.static_method(class, c"enterSpecial", c"(Ljdk/internal/vm/Continuation;ZZ)V")?,
        enter: jni.static_method(class, c"enter", c"(Ljdk/internal/vm/Continuation;Z)V")?,
        run: jni.method(class, c"run", c"()V")?,
        do_yield: jni.static_method(class, c"doYield", c"()I")?,
        heap: jni.with_frame(|| heap(tables, jni)),
    })
}

fn heap(tables: &Tables, jni: Jni) -> Option<Heap> {
    let (get, is_on) =
        (|names| tables.get(names).ok(), |name| tables.flag(name).is_some_and(|it| it.is_on()));
    // These move an object while it is in use, so a reference may lead to an old copy.
    (!is_on("UseZGC") && !is_on("UseShenandoahGC")).then_some(())?;
    let base = variable(get("CompressedOops::_narrow_oop._base CompressedOops::_base")?)?;
    let shift = int_variable(get("CompressedOops::_narrow_oop._shift CompressedOops::_shift")?)?;

    let class = jni.class(c"jdk/internal/misc/Unsafe")?;
    let access =
        jni.call_static(class, jni.static_method(class, c"getUnsafe", c"()Ljdk/internal/misc/Unsafe;")?)?;
    let offset_of = jni.method(class, c"objectFieldOffset", c"(Ljava/lang/Class;Ljava/lang/String;)J")?;
    let offset = |class, name: &CStr| jni.call_long(access, offset_of, &[class, jni.string(name)?]);

    let chunk = jni.class(c"jdk/internal/vm/StackChunk")?;
    let record_place = int_variable(get("java_lang_Class::_klass_offset")?)?;
    let read = jni.method(class, c"getLong", c"(Ljava/lang/Object;J)J")?;
    let record = jni.read_long(access, read, chunk, record_place.into())?;
    Some(Heap {
        compression: is_on("UseCompressedOops").then_some((base, shift)),
        thread_object: get("JavaThread::_threadObj")?,
        thread_continuation: offset(jni.class(c"java/lang/Thread")?, c"cont")?,
        continuation_chunk: offset(jni.class(c"jdk/internal/vm/Continuation")?, c"tail")?,
        chunk_parent: offset(chunk, c"parent")?,
        chunk_top: offset(chunk, c"sp")?,
        chunk_bottom: offset(chunk, c"bottom")?,
        chunk_words: u64::from(int_variable(record + get("Klass::_layout_helper")?)?) & !SIZE_FLAGS,
        blob_original_pc: get("nmethod::_orig_pc_offset")?,
        tables: scope_tables(tables).ok()?,
    })
}

fn scope_tables(tables: &Tables) -> Result<frozen::Tables, &'static str> {
    let pcs = tables.get("nmethod::_scopes_pcs_offset")?;
    Ok(match tables.get("CompiledMethod::_scopes_data_begin") {
        Ok(scopes) => frozen::Tables::InBlob {
            pcs,
            pcs_end: tables.get("nmethod::_dependencies_offset")?,
            scopes,
            methods: tables.get("nmethod::_metadata_offset")?,
        },
        Err(_) => frozen::Tables::Apart {
            fixed: tables.get("nmethod::_immutable_data")?,
            pcs,
            scopes: tables.get("nmethod::_scopes_data_offset")?,
            changing: tables.get("CodeBlob::_mutable_data")?,
            methods: tables.get("CodeBlob::_relocation_size")?,
        },
    })
}
