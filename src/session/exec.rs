//! What `exec` would lose or pass on.

use super::control;
use super::quiet::quietly_on;
use crate::sampler::os::signal::Action;
use crate::sampler::run::RUN;
use crate::sampler::signals::{self, SPARE, actions};
use crate::sampler::threads::registry;

/// Runs `exec` with the profile saved, and with the signal state that the host believes in.
/// A child of `vfork` has no record and owns no profile, so it changes nothing of its parent's.
pub fn around<T>(exec: impl FnOnce() -> T) -> T {
    if !actions::has_claimed() {
        return exec();
    }
    if RUN.is_running() {
        let _ = control::flush(None);
    }
    let thread = registry::current();
    quietly_on(thread, |mask| {
        // A signal of ours that was pending would kill the new program.
        if let Some(mut current) = thread.and_then(|thread| thread.enter()) {
            current.stop_sources();
            *mask = current.host_mask(*mask);
        }
    });
    let is_ignored = |signal: i32| {
        actions::hosts(signal).handler == libc::SIG_IGN && actions::is_ours(&Action::of(signal))
    };
    let ignored = [signals::primary(), SPARE].map(|signal| is_ignored(signal).then_some(signal));
    for &signal in ignored.iter().flatten() {
        // SAFETY: ignoring a signal runs no code.
        let _ = unsafe { actions::hosts(signal).install(signal) };
    }

    let result = exec();

    ignored.iter().flatten().for_each(|&signal| _ = actions::install_ours(signal));
    quietly_on(thread, |mask| {
        thread.and_then(|thread| thread.enter()).map(|mut current| current.refresh(mask))
    });
    result
}
