//! Changes where the calls of one object go, mostly our own. If that is a program or a plug-in that linked us, its calls go there too.

use super::dynamic::Dynamic;
use super::interpose::Hook;
use super::objects;
use super::patch::Patcher;
use crate::base::os::Result;

/// The symbols that our object imports. It is never unloaded.
pub fn names() -> Vec<&'static str> {
    fn each(mut visit: impl FnMut(&'static str)) {
        objects::find(|object| {
            let dynamic = object.is_ours().then(|| Dynamic::of(object))?;
            let names = dynamic.slots().filter_map(|slot| str::from_utf8(slot.name()?).ok());
            // SAFETY: the name is in our own object.
            names.for_each(|name| visit(unsafe { &*std::ptr::from_ref(name) }));
            Some(())
        });
    }
    let mut count = 0;
    each(|_| count += 1);
    let mut names = Vec::with_capacity(count);
    each(|name| names.push(name));
    names
}

/// Gives `choose` the address that the function has for us, and stores the one that it returns.
///
/// # Safety
/// Both functions have one type and do the same.
pub unsafe fn rebind(name: &str, choose: impl Fn(usize) -> usize) -> Result<()> {
    let outcome = objects::find(|object| {
        object.is_ours().then(|| {
            let (dynamic, mut patcher) = (Dynamic::of(object), Patcher::new(object));
            dynamic.slots().filter(|slot| slot.name() == Some(name.as_bytes())).try_for_each(|slot| {
                // A slot that still leads into our PLT would be bound again by its first call.
                match patcher.read(slot.address).filter(|&old| object.segment_at(old).is_none()) {
                    // SAFETY: the caller's promise.
                    Some(old) => unsafe { patcher.replace(slot.address, old, choose(old)) },
                    None => Ok(()),
                }
            })
        })
    });
    outcome.unwrap_or(Ok(()))
}

/// Sends another object's calls of a function to a wrapper, which calls `real`. `place` is in that object.
///
/// # Safety
/// The wrapper has the function's type and does the same.
pub unsafe fn redirect(place: usize, name: &str, real: usize, wrapper: usize) -> Result<()> {
    let outcome = objects::find(|object| {
        // The wrapper's own call would come back to it.
        object.segment_at(place).filter(|_| !object.is_ours() && object.segment_at(real).is_none())?;
        let (dynamic, mut patcher) = (Dynamic::of(object), Patcher::new(object));
        Some(dynamic.slots().filter(|slot| slot.name() == Some(name.as_bytes())).try_for_each(|slot| {
            // SAFETY: the caller's promise.
            patcher
                .read(slot.address)
                .map_or(Ok(()), |old| unsafe { patcher.replace(slot.address, old, wrapper) })
        }))
    });
    outcome.unwrap_or(Ok(()))
}

/// Wraps whichever definition of each function we use, which need not be libc's.
pub fn wrap(hooks: &[Hook]) -> Result<()> {
    hooks.iter().try_for_each(|hook| {
        let choose = |original| {
            hook.originals.set(0, original);
            hook.wrappers[0] as usize
        };
        // SAFETY: a wrapper has its function's type.
        unsafe { rebind(hook.names[0], choose) }
    })
}
