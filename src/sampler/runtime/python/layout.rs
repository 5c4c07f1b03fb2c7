//! Where one build of CPython keeps what we read. Each number is a field's offset in bytes.

/// How a thread's frames are found, and tied to the native calls of the interpreter's loop that run them.
#[derive(Clone, Copy)]
pub enum Linking {
    /// 3.10: each frame is an object, and has a native call and a `CFrame` of its own.
    Objects { cframe: u64, previous: u64 },
    /// 3.11 and 3.12: a `_PyCFrame` in each native call points at the innermost frame of its run.
    CFrames(CFrameLayout),
    /// Since 3.13: a shim frame in each native call follows its run.
    Shims,
}

#[derive(Clone, Copy)]
pub struct CFrameLayout {
    /// A field of the state.
    pub innermost: u64,
    pub current_frame: u64,
    pub previous: u64,
    /// Whether each run ends in a shim frame too.
    pub has_shims: bool,
}

/// How to tell that a thread may run bytecode, and so that no other thread frees its frames.
#[derive(Clone, Copy)]
pub enum Attachment {
    /// No other thread ever does.
    NotNeeded,
    /// This field of `_PyRuntime` points at its state.
    Current(u64),
    /// This field of its state has the `active` bit.
    Status(u64),
}

/// `_PyRuntime`, and `PyInterpreterState`.
#[derive(Clone, Copy)]
pub struct RuntimeLayout {
    pub finalizing: u64,
    pub first_interpreter: u64,
    pub next_interpreter: u64,
    pub first_state: u64,
}

/// `PyThreadState`.
#[derive(Clone, Copy)]
pub struct StateLayout {
    pub next: u64,
    /// Unless a `_PyCFrame` has it.
    pub frame: u64,
    pub tid: Option<u64>,
    pub attachment: Attachment,
    /// The chunk of the data stack that is in use. The next field is the top of that stack.
    pub chunk: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct FrameLayout {
    pub previous: u64,
    pub code: u64,
    /// An address, or in 3.10 an index.
    pub instruction: u64,
    pub owner: u64,
    /// The size of a frame with no locals.
    pub bytes: u64,
    /// Which thread's copy of the bytecode it runs.
    pub copy: Option<u64>,
}

/// `PyCodeObject`.
#[derive(Clone, Copy)]
pub struct CodeLayout {
    pub name: u64,
    pub file: u64,
    pub line_table: u64,
    pub first_line: u64,
    pub locals: u64,
    pub stack_size: u64,
    pub first_traceable: u64,
    /// The array of the threads' copies of the bytecode.
    pub copies: u64,
    pub bytecode: u64,
}

#[derive(Clone, Copy)]
pub struct ObjectLayout {
    /// The size of `PyObject`. It ends with the type, and a length follows it.
    pub head: u64,
    /// Where the text begins in a string that is ASCII, and in any other.
    pub ascii: u64,
    pub unicode: u64,
    /// The lowest bit of a string's `kind`.
    pub kind_shift: u32,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub linking: Linking,
    /// Whether the innermost frame's code may have been freed, as in 3.11.0.
    pub clears_linked_frames: bool,
    pub runtime: RuntimeLayout,
    pub state: StateLayout,
    pub frame: FrameLayout,
    pub code: CodeLayout,
    pub object: ObjectLayout,
}

impl Layout {
    /// Whether frames, instructions and line tables are those of 3.10.
    pub fn has_frame_objects(&self) -> bool {
        matches!(self.linking, Linking::Objects { .. })
    }

    /// The field of a state that points into the innermost native call of the loop.
    pub fn cframe(&self) -> Option<u64> {
        match self.linking {
            Linking::Objects { cframe, .. } | Linking::CFrames(CFrameLayout { innermost: cframe, .. }) => {
                Some(cframe)
            }
            Linking::Shims => None,
        }
    }
}
