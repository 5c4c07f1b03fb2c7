//! Follows one state's frames, from the innermost outwards.
//!
//! A signal can come while a frame is half linked, and its pointers are then whatever was there before. So the first
//! frames are read with care, and checked. Once two in a row are where live frames must be, those beyond are suspended
//! callers, which are whole and keep their code alive. Those are read directly.

use super::frame::{Frame, FrameReader, OWNED_BY_GENERATOR, OWNED_BY_INTERPRETER, OWNED_BY_THREAD};
use super::frame_sizes;
use super::interpreter::Interpreter;
use super::layout::{CFrameLayout, Layout, Linking};
use super::memory::{Care, Memory};
use super::native::Native;

const PROOFS_NEEDED: u8 = 2;
/// In 3.10: the size of `PyThreadState`, a frame's `f_state`, and a value of that.
const STATE_BYTES: u64 = 280;
const FRAME_STATE: u64 = 108;
const EXECUTING: u8 = 0;
/// The fields of a `_PyStackChunk`, after the link to the one before.
const CHUNK_SIZE: u64 = 8;
const CHUNK_TOP: u64 = 16;
const CHUNK_DATA: u64 = 24;

/// A Python frame.
#[derive(Clone, Copy)]
pub struct Call {
    /// The code object, and later the word for its line.
    pub code: u64,
    /// An address in the native frame that runs it.
    pub anchor: u64,
    /// Of its instruction, in bytes.
    pub offset: u32,
    /// For its code object, and what that points to.
    pub care: Care,
}

/// The part of the data stack that may hold the next frame.
#[derive(Clone, Copy)]
struct DataStack {
    chunk: u64,
    end: u64,
    limit: u64,
}

pub struct Chain<'a, 'b> {
    interpreter: &'a Interpreter,
    layout: &'a Layout,
    native: Native<'a>,
    memory: &'a mut Memory<'b>,
    is_steady: bool,
    proofs: u8,
    /// Whether the last frame, other than a shim, became a call.
    was_shown: bool,
    data: Option<DataStack>,
    calls: &'a mut [Call],
    count: usize,
    /// How many of them have their anchors.
    anchored: usize,
}

impl<'a, 'b> Chain<'a, 'b> {
    pub fn new(
        interpreter: &'a Interpreter,
        native: Native<'a>,
        memory: &'a mut Memory<'b>,
        is_steady: bool,
        calls: &'a mut [Call],
    ) -> Self {
        let layout = &interpreter.layout;
        Self {
            interpreter,
            layout,
            native,
            memory,
            is_steady,
            proofs: 0,
            was_shown: false,
            data: None,
            calls,
            count: 0,
            anchored: 0,
        }
    }

    /// Returns how many calls there are, up to as many as fit. None if they do not make sense.
    pub fn follow(mut self, state: u64) -> Option<usize> {
        match self.layout.linking {
            Linking::Objects { cframe, previous } => self.follow_objects(state, cframe, previous),
            Linking::CFrames(fields) => {
                let top = self.field(state, fields.innermost)?;
                let from = |this: &mut Self, cframe: u64| {
                    let frame = this.begin(state).and_then(|()| this.field(cframe, fields.current_frame))?;
                    this.prove_by_sizes(frame);
                    this.follow_cframes(cframe, frame, &fields)
                };
                // A call of the loop is linked before it has a frame, and a generator is unlinked before it is left.
                from(&mut self, top)
                    .or_else(|| {
                        self.last_begun(state).and_then(|frame| self.follow_cframes(top, frame, &fields))
                    })
                    .or_else(|| self.on_stack(top, fields.previous).and_then(|it| from(&mut self, it)))
            }
            Linking::Shims => {
                let frame = self.begin(state).and_then(|()| self.field(state, self.layout.state.frame))?;
                self.prove_by_sizes(frame);
                self.follow_shims(frame)
                    .or_else(|| self.last_begun(state).and_then(|frame| self.follow_shims(frame)))
            }
        }?;
        Some(self.count)
    }

    fn follow_objects(&mut self, state: u64, cframe: u64, previous: u64) -> Option<()> {
        let (top, mut frame) = (self.field(state, cframe)?, self.field(state, self.layout.state.frame)?);
        while frame != 0 && !self.is_full() {
            let (outer, code) =
                (self.field(frame, self.layout.frame.previous)?, self.reader().code_of(frame, self.memory)?);
            let index =
                self.memory.int(frame.wrapping_add(self.layout.frame.instruction), self.frame_care())?;
            // A frame object is whole before it is linked, and until it is unlinked.
            self.proofs = PROOFS_NEEDED;
            self.push(Call {
                code,
                anchor: 0,
                offset: (index.max(0) as u32).wrapping_mul(2),
                care: self.code_care(),
            });
            // An exception that is thrown into a suspended generator makes that the root, and hides the true callers.
            (outer != 0
                || self.memory.byte(frame.wrapping_add(FRAME_STATE), self.frame_care())? == EXECUTING)
                .then_some(())?;
            frame = outer;
        }
        // A call is linked before its frame, and unlinked before it too. So the two lists agree from the root.
        let cframes =
            if frame == 0 { self.each_cframe(state, top, previous, |_, _| {})? } else { self.count };
        let (extra_cframes, extra_calls) =
            (cframes.saturating_sub(self.count), self.count.saturating_sub(cframes));
        self.count -= extra_calls;
        self.each_cframe(state, top, previous, |calls, (index, anchor)| {
            let place = index.wrapping_sub(extra_cframes);
            if let Some(&call) = calls.get(place.wrapping_add(extra_calls)).filter(|_| index >= extra_cframes)
            {
                calls.get_mut(place).into_iter().for_each(|slot| *slot = Call { anchor, ..call });
            }
        })?;
        Some(())
    }

    /// Visits and counts those of the interpreter's own calls. The last is part of the state, and a greenlet adds one.
    fn each_cframe(
        &mut self,
        state: u64,
        mut cframe: u64,
        previous: u64,
        visit: impl Fn(&mut [Call], (usize, u64)),
    ) -> Option<usize> {
        let (mut count, mut holder) = (0, Some(0));
        while count <= self.calls.len() && cframe.wrapping_sub(state) >= STATE_BYTES {
            holder = holder.and_then(|start| self.native.holder(start, cframe));
            (holder.is_some() || !self.native.is_whole).then_some(())?;
            if holder
                .and_then(|index| self.native.frames.get(index))
                .is_none_or(|&it| self.interpreter.has(it))
            {
                visit(self.calls, (count, cframe));
                count += 1;
            }
            (cframe, holder) = (self.on_stack(cframe, previous)?, holder.map(|index| index + 1));
        }
        Some(count)
    }

    fn follow_cframes(&mut self, mut cframe: u64, mut frame: u64, fields: &CFrameLayout) -> Option<()> {
        let mut steps = 0..3 * self.calls.len();
        while frame != 0 && !self.is_full() {
            steps.next()?;
            let outer = self.on_stack(cframe, fields.previous)?;
            let (end, mut is_closed) = (self.on_stack(outer, fields.current_frame)?, true);
            while frame != end && !self.is_full() {
                steps.next()?;
                (is_closed, frame) = self.take(frame)?;
            }
            (is_closed || !fields.has_shims || self.is_full()).then_some(())?;
            self.anchor_run(cframe);
            cframe = outer;
        }
        // Otherwise the innermost call only seems to have no frame.
        (self.count != 0).then_some(())
    }

    fn follow_shims(&mut self, mut frame: u64) -> Option<()> {
        let mut steps = 0..3 * self.calls.len();
        while frame != 0 && !self.is_full() {
            steps.next()?;
            let (is_shim, outer) = self.take(frame)?;
            if is_shim {
                self.anchor_run(frame);
            }
            frame = outer;
        }
        if self.is_full() {
            let last = self.calls.get(self.anchored.wrapping_sub(1)).map_or(0, |call| call.anchor);
            self.anchor_run(self.native.next_eval(self.interpreter, last));
        }
        (self.anchored == self.count).then_some(())
    }

    fn begin(&mut self, state: u64) -> Option<()> {
        (self.proofs, self.count, self.anchored) = (0, 0, 0);
        let field = self.layout.state.chunk?;
        let (chunk, end) = (self.field(state, field)?, self.field(state, field + 8)?);
        if self.is_steady
            && self.interpreter.variables.contains(&state)
            && self.native.is_in_eval(self.interpreter)
        {
            // SAFETY: this state is never freed, and only a greenlet that ends leaves it with a chunk that has been.
            unsafe { self.memory.note_mapped(chunk..chunk.wrapping_add(CHUNK_DATA)) };
        }
        self.data = self.chunk(chunk, |_| Some(end));
        Some(())
    }

    /// Has both proofs with no system call, if the two innermost frames are of code that has been seen before.
    fn prove_by_sizes(&mut self, mut frame: u64) -> Option<()> {
        let DataStack { chunk, mut end, .. } = self.data.filter(|_| !self.layout.clears_linked_frames)?;
        for _ in 0..PROOFS_NEEDED {
            (chunk..end).contains(&frame).then_some(())?;
            let bytes = frame_sizes::of(self.reader().code_pointer(frame, self.memory)?)?;
            (frame + bytes == end).then_some(())?;
            (end, frame) = (frame, self.field(frame, self.layout.frame.previous)?);
        }
        self.proofs = PROOFS_NEEDED;
        Some(())
    }

    /// The innermost frame on the data stack that has begun to run, and so has been linked. The chain begins again.
    #[cold]
    fn last_begun(&mut self, state: u64) -> Option<u64> {
        self.begin(state)?;
        let data = self.data?;
        // The first chunk leaves its first word empty.
        let is_first = self.field(data.chunk, 0)? == 0;
        let (mut address, mut last) = (data.chunk + CHUNK_DATA + 8 * u64::from(is_first), None);
        while address < data.end
            && let Some(frame) =
                self.reader().read(address, self.memory).filter(|it| it.owner == OWNED_BY_THREAD)
        {
            last = frame.has_begun.then_some(address).or(last);
            address = address.checked_add(self.reader().bytes_of(frame.code, self.memory)?)?;
        }
        last
    }

    /// None unless the end lies within it, as it does except while a chunk is pushed or popped.
    fn chunk(&mut self, chunk: u64, end: impl FnOnce(&mut Self) -> Option<u64>) -> Option<DataStack> {
        let (limit, end) = (chunk.checked_add(self.field(chunk, CHUNK_SIZE)?)?, end(self)?);
        (chunk..=limit).contains(&end).then_some(())?;
        if self.is_steady {
            // SAFETY: the chunk is this thread's, and it alone frees that.
            unsafe { self.memory.note_mapped(chunk..end) };
        }
        Some(DataStack { chunk, end, limit })
    }

    /// Returns whether the frame is a shim, and the one before it.
    #[inline(always)]
    fn take(&mut self, address: u64) -> Option<(bool, u64)> {
        let frame = self.reader().read(address, self.memory)?;
        if frame.owner >= OWNED_BY_INTERPRETER {
            // A shim is on the C stack too.
            if !self.data.is_some_and(|data| (data.chunk..data.end).contains(&frame.previous)) {
                self.proofs = 0;
            }
            return Some((true, frame.previous));
        }
        if self.proofs < PROOFS_NEEDED {
            self.weigh(address, &frame)?;
        }
        // Python's own tracebacks leave the others out too.
        self.was_shown = frame.has_begun || frame.owner == OWNED_BY_GENERATOR;
        if self.was_shown {
            self.push(Call { code: frame.code, anchor: 0, offset: frame.offset, care: self.code_care() });
        }
        Some((false, frame.previous))
    }

    /// Counts the frame as a proof, if it is one. None if it has been popped.
    #[inline(never)]
    fn weigh(&mut self, address: u64, frame: &Frame) -> Option<()> {
        let is_proof = match frame.owner {
            OWNED_BY_THREAD => self.is_next_on_data_stack(address, frame.code)?,
            // A generator that does not run has no frame before it.
            _ => frame.previous != 0,
        };
        self.proofs = if is_proof { self.proofs + 1 } else { 0 };
        if self.proofs == PROOFS_NEEDED && self.was_shown && !self.layout.clears_linked_frames {
            // The frame that gave the first is whole too.
            let care = self.code_care();
            self.calls.get_mut(self.count.wrapping_sub(1)).into_iter().for_each(|call| call.care = care);
        }
        Some(())
    }

    /// Whether it ends just where the last one began. None if it has been popped.
    fn is_next_on_data_stack(&mut self, frame: u64, code: u64) -> Option<bool> {
        let holds = |data: &DataStack| (data.chunk..data.limit).contains(&frame);
        let found = self
            .data
            .and_then(|data| Some(data).filter(holds).or_else(|| self.chunk_before(data).filter(holds)));
        // Some compilers of Python run frames in memory of their own.
        let Some(data) = found else { return Some(false) };
        (frame < data.end).then_some(())?;
        self.data = Some(DataStack { end: frame, ..data });
        let bytes = self.reader().bytes_of(code, self.memory)?;
        frame_sizes::note(code, bytes);
        Some(frame.wrapping_add(bytes) == data.end)
    }

    #[cold]
    fn chunk_before(&mut self, data: DataStack) -> Option<DataStack> {
        let chunk = self.field(data.chunk, 0)?;
        self.chunk(chunk, |this| {
            Some(chunk.wrapping_add(CHUNK_DATA).wrapping_add(this.field(chunk, CHUNK_TOP)?.wrapping_mul(8)))
        })
    }

    #[inline(always)]
    fn field(&mut self, object: u64, offset: u64) -> Option<u64> {
        self.memory.word(object.wrapping_add(offset), self.frame_care())
    }

    /// Nothing proves what is on the C stack, since a greenlet's switch overwrites that first.
    fn on_stack(&mut self, cframe: u64, offset: u64) -> Option<u64> {
        self.memory
            .word(cframe.wrapping_add(offset), if self.is_steady { Care::Probed } else { Care::Copied })
    }

    #[inline(always)]
    fn reader(&self) -> FrameReader<'a> {
        FrameReader {
            interpreter: self.interpreter,
            frame_care: self.frame_care(),
            code_care: self.code_care(),
        }
    }

    #[inline(always)]
    fn frame_care(&self) -> Care {
        if self.is_steady { self.code_care() } else { Care::Copied }
    }

    /// When another thread frees a state at exit, it leaves the code objects of its frames.
    #[inline(always)]
    fn code_care(&self) -> Care {
        match self.memory.usual_care() {
            Care::Probed if self.proofs >= PROOFS_NEEDED => Care::Direct,
            care => care,
        }
    }

    fn is_full(&self) -> bool {
        self.count >= self.calls.len()
    }

    #[inline(always)]
    fn push(&mut self, call: Call) {
        if let Some(slot) = self.calls.get_mut(self.count) {
            (*slot, self.count) = (call, self.count + 1);
        }
    }

    fn anchor_run(&mut self, anchor: u64) {
        self.calls.iter_mut().take(self.count).skip(self.anchored).for_each(|call| call.anchor = anchor);
        self.anchored = self.count;
    }
}
