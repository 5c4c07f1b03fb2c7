//! From the interrupted registers to a guest's frames.

use super::GuestRange;
use crate::base::arch::{ADDRESS_BITS, Context};
use crate::base::event::Engine;
use crate::base::format::{Format, MAX_DEPTH};
use crate::base::os::errno::keeping_errno;
use crate::sampler::runtime::jit;
use crate::sampler::unwind::{self, Shortcuts, Stack, Style, marker};
use core::ffi::c_void;

/// Room for the host's frames among the guest's.
const HOST_FRAMES: usize = 256;
/// Above it are the markers of a file whose addresses are a guest's.
pub const LAST_ADDRESS: u64 = 0xffff_fe00;

/// The C header says what these two do.
pub type Backtrace = unsafe extern "C" fn(
    argument: *mut c_void,
    context: *const c_void,
    frames: *mut usize,
    capacity: usize,
) -> usize;

pub type Translate = unsafe extern "C" fn(argument: *mut c_void, address: usize) -> u64;

#[derive(Clone, Copy)]
pub enum Translation {
    None,
    /// Sorted, with no overlap.
    Map(&'static [GuestRange]),
    /// With its argument.
    Callback(Translate, usize),
}

#[derive(Clone, Copy)]
pub struct Setup {
    pub format: Format,
    pub engine: Engine,
    pub depth: usize,
    /// The file's addresses are a module's, and not the process's.
    pub has_module: bool,
    pub backtrace: Option<(Backtrace, usize)>,
    pub translation: Translation,
}

impl Setup {
    pub const NONE: Self = Self {
        format: Format::Legacy,
        engine: Engine::Auto,
        depth: 0,
        has_module: false,
        backtrace: None,
        translation: Translation::None,
    };

    /// False while the module's addresses have no source.
    pub fn is_complete(&self) -> bool {
        !self.has_module || self.backtrace.is_some() || !matches!(self.translation, Translation::None)
    }

    /// The frame that stands for a marker in this guest's file. A legacy file may have no room for its address.
    pub fn marker(&self, marker: u64) -> u64 {
        match self.has_module && self.format.is_legacy() {
            true if marker == marker::lost_samples() => LAST_ADDRESS + 0x10,
            true => LAST_ADDRESS + 0x20,
            false => marker,
        }
    }

    /// Fills `frames`, leaf first, and returns how many there are. Call it with all signals blocked.
    pub fn collect(
        &self,
        context: &Context,
        stack: &mut Stack,
        frames: &mut [u64],
        shortcuts: &mut Shortcuts,
    ) -> Option<usize> {
        let limit = if self.has_module { (self.depth + HOST_FRAMES).min(MAX_DEPTH) } else { self.depth };
        let frames = frames.get_mut(..limit + 1)?;
        let (found, is_whole) = match self.backtrace {
            Some((backtrace, argument)) => {
                let (context, first) = (core::ptr::from_ref(context).cast(), frames.as_mut_ptr().cast());
                // SAFETY: the host promised that it is safe in a handler. One frame too many shows a cut.
                let found = keeping_errno(|| unsafe { backtrace(argument as _, context, first, limit + 1) });
                (found.min(limit), found <= limit)
            }
            None => {
                let walk = unwind::walk(&context.registers(), stack, frames, Style::Profile(shortcuts));
                (walk.depth.saturating_sub((!walk.is_whole).into()), walk.is_whole)
            }
        };
        let (kept, ends_in_guest) = self.keep_guests(frames.get_mut(..found)?);
        let depth = kept.min(self.depth);
        if !self.has_module {
            jit::name_frames(frames.get_mut(..depth)?);
        }
        if kept == depth && (is_whole || !ends_in_guest) {
            return Some(depth);
        }
        *frames.get_mut(depth)? = self.marker(marker::cut_stack());
        Some(depth + 1)
    }

    /// Moves the guest's frames to the front. Returns their number, and whether the outermost frame was one.
    fn keep_guests(&self, frames: &mut [u64]) -> (usize, bool) {
        let (mut kept, mut was_kept) = (0, false);
        for index in 0..frames.len() {
            // A return address is past the call.
            let address = frames.get(index).and_then(|frame| frame.checked_sub((index != 0).into()));
            let address = address.and_then(|address| self.translate(address));
            was_kept = address.is_some();
            if let Some((address, slot)) = address.zip(frames.get_mut(kept)) {
                // Readers step back a byte from all frames but the leaf.
                *slot = address + u64::from(kept != 0);
                kept += 1;
            }
        }
        (kept, was_kept)
    }

    fn translate(&self, address: u64) -> Option<u64> {
        // Our walk marks a library that took another's place.
        let native = if self.backtrace.is_some() { address } else { address % (1 << ADDRESS_BITS) } as usize;
        let translated = match self.translation {
            Translation::None => address,
            Translation::Map(ranges) => {
                let range = ranges.get(ranges.partition_point(|range| range.end <= native));
                range.filter(|range| range.start <= native)?.guest_address
            }
            Translation::Callback(translate, argument) => {
                // SAFETY: the host promised that it is safe in a handler.
                keeping_errno(|| unsafe { translate(argument as _, native) })
            }
        };
        // A leaf of 0 would end a legacy file.
        (translated != 0 && (!self.has_module || translated <= LAST_ADDRESS)).then_some(translated)
    }
}
