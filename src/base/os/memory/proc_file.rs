//! This process's `mem` in `/proc`, through which memory is read under a seccomp filter.
//!
//! Once opened it is held, because it cannot be opened after a change of user, and opening takes a low number for a moment.
//! It is only ever read at an offset, which does no harm if the host has just reused its number.

use crate::base::fork::reset_in_child;
use crate::base::os::file::{self, File, Identity};
use crate::base::os::gate::{DESCRIPTORS, FORKS};
use crate::base::os::{descriptors, process};
use crate::base::try_lock::TryLock;
use core::mem::ManuallyDrop;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicU64};

/// Whoever has it may open or close the file.
static HELD: TryLock<Option<File>> = TryLock::new(None);
/// Written under that lock. Anyone may read.
static NUMBER: AtomicI32 = AtomicI32::new(-1);
static IDENTITY: [AtomicU64; 2] = [const { AtomicU64::new(0) }; 2];

fn identity_of(number: i32) -> Option<[u64; 2]> {
    file::descriptor_status(number).ok().map(|status| Identity::of(&status).to_words())
}

fn if_still_ours() -> Option<ManuallyDrop<File>> {
    let number = Some(NUMBER.load(Relaxed)).filter(|&number| number >= 0)?;
    (identity_of(number)? == IDENTITY.each_ref().map(|word| word.load(Relaxed)))
        .then(|| File::borrowed(number))
}

/// Opens it if need be. Call it with all signals blocked, in a thread that has the host's descriptors.
pub fn get() -> Option<ManuallyDrop<File>> {
    if_still_ours().or_else(open)
}

#[cold]
fn open() -> Option<ManuallyDrop<File>> {
    // A child must not inherit it unawares.
    let (mut held, _pass) = (HELD.try_lock()?, FORKS.pass()?);
    if_still_ours().or_else(|| {
        held.take().into_iter().for_each(File::abandon);
        let file = File::open(process::MEMORY, libc::O_RDONLY).ok()?;
        IDENTITY.iter().zip(identity_of(file.number())?).for_each(|(slot, word)| slot.store(word, Relaxed));
        NUMBER.store(file.number(), Relaxed);
        Some(File::borrowed(held.insert(file.kept()).number()))
    })
}

/// Call it with all signals blocked.
pub fn close() {
    if let Some((mut held, _pass)) = HELD.try_lock().zip(DESCRIPTORS.pass())
        && let Some(file) = held.take_if(|_| !descriptors::are_private())
    {
        if if_still_ours().is_some() {
            drop(file)
        } else {
            file.abandon()
        }
        NUMBER.store(-1, Relaxed);
    }
}

reset_in_child! {
    // SAFETY: no other thread is left. `open` keeps forks out, so the file is whole.
    drop(unsafe { HELD.seize() });
    // It leads to the parent's memory.
    close();
}
