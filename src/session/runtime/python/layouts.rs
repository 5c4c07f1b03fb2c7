//! The layouts of the versions that we know. CPython keeps each the same for all releases of a version.

use crate::base::os::memory::read_if_mapped;
use crate::sampler::runtime::python::layout::{
    Attachment, CFrameLayout, CodeLayout, FrameLayout, Layout, Linking, ObjectLayout, RuntimeLayout,
    StateLayout,
};

pub const KNOWN_VERSIONS: &str = "3.10 to 3.15";
/// In `PY_VERSION_HEX`. Layouts change until the first release candidate.
const CANDIDATE: u32 = 0xc;
/// What a free-threaded build adds to the head of every object.
const FREE_THREADED_BYTES: u64 = 16;

const V3_10: Layout = Layout {
    linking: Linking::Objects { cframe: 48, previous: 8 },
    clears_linked_frames: false,
    runtime: RuntimeLayout { finalizing: 16, first_interpreter: 32, next_interpreter: 0, first_state: 8 },
    state: StateLayout { next: 8, frame: 24, tid: None, attachment: Attachment::NotNeeded, chunk: None },
    frame: FrameLayout { previous: 24, code: 32, instruction: 96, owner: 0, bytes: 0, copy: None },
    code: CodeLayout { name: 112, file: 104, line_table: 120, first_line: 40, ..V3_11.code },
    object: V3_11.object,
};

const V3_11: Layout = Layout {
    linking: Linking::CFrames(CFrameLayout {
        innermost: 56,
        current_frame: 8,
        previous: 16,
        has_shims: false,
    }),
    clears_linked_frames: false,
    runtime: RuntimeLayout { finalizing: 24, first_interpreter: 40, next_interpreter: 0, first_state: 16 },
    state: StateLayout {
        next: 8,
        frame: 0,
        tid: Some(160),
        attachment: Attachment::Current(576),
        chunk: Some(296),
    },
    frame: FrameLayout { previous: 48, code: 32, instruction: 56, owner: 69, bytes: 72, copy: None },
    code: CodeLayout {
        name: 128,
        file: 112,
        line_table: 136,
        first_line: 72,
        locals: 76,
        stack_size: 68,
        first_traceable: 168,
        copies: 0,
        bytecode: 184,
    },
    object: ObjectLayout { head: 16, ascii: 48, unicode: 72, kind_shift: 2 },
};

const V3_12: Layout = Layout {
    linking: Linking::CFrames(CFrameLayout { innermost: 56, current_frame: 0, previous: 8, has_shims: true }),
    clears_linked_frames: false,
    runtime: RuntimeLayout { first_state: 72, ..V3_11.runtime },
    state: StateLayout {
        tid: Some(144),
        attachment: Attachment::Status(24),
        chunk: Some(232),
        ..V3_11.state
    },
    frame: FrameLayout { previous: 8, code: 0, owner: 70, ..V3_11.frame },
    code: CodeLayout {
        first_line: 68,
        locals: 72,
        stack_size: 64,
        first_traceable: 176,
        bytecode: 192,
        ..V3_11.code
    },
    object: ObjectLayout { ascii: 40, unicode: 56, ..V3_11.object },
};

const V3_13: Layout = Layout {
    linking: Linking::Shims,
    state: StateLayout { frame: 72, tid: Some(160), attachment: Attachment::Status(32), ..V3_12.state },
    code: CodeLayout { first_traceable: 184, bytecode: 200, ..V3_12.code },
    ..V3_12
};

const V3_14: Layout = Layout {
    frame: FrameLayout { owner: 74, bytes: 80, ..V3_13.frame },
    code: CodeLayout { first_traceable: 192, bytecode: 208, ..V3_13.code },
    ..V3_13
};

const V3_15: Layout =
    Layout { state: StateLayout { tid: Some(184), chunk: Some(256), ..V3_14.state }, ..V3_14 };

/// `version` is as in `PY_VERSION_HEX`, and `runtime` is `_PyRuntime`, in a library that stays loaded meanwhile.
pub fn of(version: u32, runtime: u64) -> Option<Layout> {
    let [3, minor, patch, release] = version.to_be_bytes() else { return None };
    let layout = *[V3_10, V3_11, V3_12, V3_13, V3_14, V3_15].get(usize::from(minor).checked_sub(10)?)?;
    (u32::from(release >> 4) >= CANDIDATE).then_some(())?;
    if minor < 13 {
        return Some(Layout { clears_linked_frames: (minor, patch) == (11, 0), ..layout });
    }
    // The start of `_Py_DebugOffsets`, which is the same in these versions. It has the private structures' fields.
    // SAFETY: the caller's promise.
    let offsets: [u64; 10] = unsafe { read_if_mapped(runtime) }?;
    let [cookie, _, is_free_threaded, _, finalizing, first_interpreter, _, _, next_interpreter, first_state] =
        offsets;
    (cookie.to_ne_bytes() == *b"xdebugpy").then_some(())?;
    let layout = Layout {
        runtime: RuntimeLayout { finalizing, first_interpreter, next_interpreter, first_state },
        ..layout
    };
    Some(if is_free_threaded == 0 { layout } else { free_threaded(layout, minor >= 14) })
}

/// Since 3.14, each thread has a copy of the bytecode, and a string's state has a byte to itself for `interned`.
fn free_threaded(layout: Layout, has_copies: bool) -> Layout {
    let (Layout { frame, code, object, .. }, head) = (layout, FREE_THREADED_BYTES);
    let code = CodeLayout {
        name: code.name + head,
        file: code.file + head,
        line_table: code.line_table + head,
        first_line: code.first_line + head,
        locals: code.locals + head,
        stack_size: code.stack_size + head,
        first_traceable: code.first_traceable + head,
        copies: code.bytecode + head,
        bytecode: code.bytecode + head + if has_copies { 8 } else { 0 },
    };
    let object = ObjectLayout {
        head: object.head + head,
        ascii: object.ascii + head,
        unicode: object.unicode + head,
        kind_shift: if has_copies { 8 } else { object.kind_shift },
    };
    let frame = if has_copies { FrameLayout { copy: Some(72), owner: 78, ..frame } } else { frame };
    Layout { frame, code, object, ..layout }
}
