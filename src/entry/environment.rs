//! Environment variables, and which process of a tree gets the file name and the address that they give.

use crate::base::format::PID_MARK;
use crate::base::os::file::File;
use crate::base::text::parse_number;
use crate::error::Error;
use crate::options::{Address, Options, Pattern};
use crate::profile::recording::SECCOMP;
use crate::sampler::output::{FileRole, proto};
use crate::session::disk;
use std::ffi::{CStr, CString, OsStr, c_char};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// `PID:NAME`: the first process to be given that file name.
const OWNER: &str = "SIGPROF_OWNER";
/// That process's working directory, if the name is relative.
const FOLDER: &str = "SIGPROF_FOLDER";
/// `PID:ADDRESS`: the first process to be told to listen there, or 0 if it could not.
const LISTENER: &str = "SIGPROF_LISTENER";
/// `PID:FOLDER`: the process that has said that it cannot write there.
const SHUT_OUT: &str = "SIGPROF_SHUT_OUT";
/// `PID:TOPIC`: the process that has given a notice.
const TOLD: &str = "SIGPROF_TOLD";
/// Set by the first process if the file's disk may hang. Its descendants would hang in finding out.
const REMOTE: &str = "SIGPROF_REMOTE";
/// A program that used no more than this before `exec` was only a launcher, like `env` or `nice`.
const LAUNCHER_MICROSECONDS: u64 = 10_000;
const LAUNCHER_FILE_BYTES: u64 = 1 << 20;

unsafe extern "C" {
    /// Used directly, because shells replace `getenv` and `setenv` with functions that need `main` to have run.
    safe static environ: AtomicPtr<*const c_char>;
}

pub fn current() -> *const *const c_char {
    environ.load(Acquire)
}

/// # Safety
/// The array is NULL, or holds C strings and ends with NULL, for as long as they are used.
pub unsafe fn entries_of<'a>(array: *const *const c_char) -> impl Iterator<Item = &'a CStr> + Clone {
    // SAFETY: the caller's promise.
    (0..).map_while(move |index| unsafe {
        array.as_ref().and_then(|_| (*array.add(index)).as_ref()).map(|entry| CStr::from_ptr(entry))
    })
}

pub fn entries() -> impl Iterator<Item = &'static CStr> {
    // SAFETY: it holds C strings for as long as nobody changes the environment.
    unsafe { entries_of(current()) }
}

pub fn value_of<'a>(entry: &'a CStr, name: &str) -> Option<&'a [u8]> {
    entry.to_bytes().strip_prefix(name.as_bytes())?.strip_prefix(b"=")
}

/// Whether any of them is.
pub fn is_set(names: &[&str]) -> bool {
    entries().any(|entry| names.iter().any(|name| value_of(entry, name).is_some()))
}

/// None if it is unset or empty, or the program is set-user-id: its user must not choose what it writes.
pub fn variable(name: &str) -> Option<Vec<u8>> {
    // SAFETY: the call reads the auxiliary vector.
    let is_secure = unsafe { libc::getauxval(libc::AT_SECURE) } != 0;
    entries()
        .find_map(|entry| value_of(entry, name))
        .filter(|value| !value.is_empty() && !is_secure)
        .map(Vec::from)
}

/// Leaves the old array in place, for any thread that is reading it.
fn set_variable(name: &str, value: &[u8]) {
    /// Each of ours ends with the address of the one before, so that a leak checker finds them all.
    static LATEST: AtomicPtr<*const c_char> = AtomicPtr::new(std::ptr::null_mut());
    if let Ok(entry) = CString::new([name.as_bytes(), b"=", value].concat()) {
        let others = entries().filter(|entry| value_of(entry, name).is_none()).map(CStr::as_ptr);
        let ending =
            [entry.into_raw().cast_const(), std::ptr::null(), LATEST.load(Acquire).cast_const().cast()];
        let array = others.chain(ending).collect::<Vec<_>>().leak().as_mut_ptr();
        [&LATEST, &environ].iter().for_each(|pointer| pointer.store(array, Release));
    }
}

pub fn fork_is_safe_under() -> Option<u64> {
    parse_number::<10>(&variable(SECCOMP)?)
}

/// For the next program, if the variables will start a profile in that. Returns what it was.
pub fn set_fork_is_safe_under(filters: Option<u64>) -> Option<u64> {
    let earlier = fork_is_safe_under();
    if asks_for_profile() {
        set_variable(SECCOMP, filters.map(|filters| filters.to_string()).unwrap_or_default().as_bytes());
    }
    earlier
}

/// It does not allocate.
pub fn asks_for_profile() -> bool {
    is_set(&["SIGPROF", "CPUPROFILE"])
}

pub fn token() -> Option<Vec<u8>> {
    variable("SIGPROF_TOKEN")
}

/// The process that the variable names for `thing`. If there is none, it names this one from now on.
fn claim(name: &str, thing: &[u8]) -> Option<u32> {
    let value = variable(name).unwrap_or_default();
    let digits = value.strip_suffix(thing).and_then(|rest| rest.strip_suffix(b":"));
    let owner = digits.and_then(|digits| str::from_utf8(digits).ok()?.parse().ok());
    if owner.is_none() {
        set_variable(name, &[std::process::id().to_string().as_bytes(), b":", thing].concat());
    }
    owner
}

/// Whether this process is the first to be told to listen there. It stays so after `exec`.
pub fn claim_address(address: &Address) -> bool {
    claim(LISTENER, address.to_string().as_bytes()).is_none_or(|owner| owner == std::process::id())
}

/// So that the next program, after `exec`, does not warn again.
pub fn give_up_address(address: &Address) {
    set_variable(LISTENER, format!("0:{address}").as_bytes());
}

/// Whether it is for this program to say that it cannot write the folder. Those that it starts then say nothing.
pub fn is_first_shut_out(folder: &[u8]) -> bool {
    claim(SHUT_OUT, folder).is_none()
}

/// Whether it is for this program to give a notice. Those that it starts then say nothing.
pub fn is_first_to_tell(topic: &str) -> bool {
    claim(TOLD, topic.as_bytes()).is_none()
}

/// Whether this process is the first to be told to write to `name`. Its descendants are then not, and write beside it.
pub fn claim_name(name: &[u8], options: &mut Options) -> Result<FileRole, Error> {
    let (pid, owner) = (std::process::id(), claim(OWNER, name));
    if owner.is_some() {
        options.folder = variable(FOLDER).filter(|folder| folder.starts_with(b"/") && folder.ends_with(b"/"));
    } else if let pattern @ Pattern { prefix_length: 1.., .. } = options.pattern()? {
        set_variable(FOLDER, &pattern.bytes[..pattern.prefix_length]);
    }
    Ok(match owner {
        None => FileRole::First,
        Some(owner) if owner == pid && take_over_from_launcher(options, &pid.to_string())? => FileRole::First,
        Some(_) => FileRole::Descendant,
    })
}

/// Whether a process before this one has been told to write a profile.
pub fn has_owner() -> bool {
    is_set(&[OWNER])
}

/// As far as the first process has found.
pub fn is_disk_remote() -> bool {
    variable(REMOTE).is_some()
}

pub fn disk_may_hang(role: FileRole, options: &Options) -> Result<bool, Error> {
    if role == FileRole::Descendant {
        return Ok(is_disk_remote());
    }
    let may_hang = disk::may_hang(&options.pattern()?.bytes);
    if may_hang {
        set_variable(REMOTE, b"1");
    }
    Ok(may_hang)
}

/// After `exec`: whether the name is free, because the previous program recorded next to nothing.
/// What it did record moves to a descendant's name.
fn take_over_from_launcher(options: &Options, pid: &str) -> Result<bool, Error> {
    // A window replaces no file.
    if options.schedule.rotation_ns.is_some() {
        return Ok(true);
    }
    let path =
        options.pattern()?.bytes.split(|&byte| byte == PID_MARK).collect::<Vec<_>>().join(pid.as_bytes());
    let name = OsStr::from_bytes(&path);
    // The launcher may have been another user.
    let is_idle = CString::new(path.clone())
        .is_ok_and(|path| File::open(&path, libc::O_RDWR).is_ok_and(|file| file.try_lock()));
    let is_small =
        std::fs::metadata(name).is_ok_and(|status| status.is_file() && status.len() <= LAUNCHER_FILE_BYTES);
    Ok(match (is_idle && is_small).then(|| recorded_microseconds(&std::fs::read(name).ok()?)).flatten() {
        Some(0) => true,
        Some(1..=LAUNCHER_MICROSECONDS) => {
            let suffixes = (0..100)
                .map(|number| if number == 0 { format!("_{pid}") } else { format!("_{pid}.{number}") });
            let mut names = suffixes.map(|suffix| [&path, suffix.as_bytes()].concat());
            let free = names.find(|other| std::fs::symlink_metadata(OsStr::from_bytes(other)).is_err());
            free.is_some_and(|free| std::fs::rename(name, OsStr::from_bytes(&free)).is_ok())
        }
        _ => false,
    })
}

fn recorded_microseconds(profile: &[u8]) -> Option<u64> {
    proto::recorded_microseconds(profile).or_else(|| legacy_microseconds(profile))
}

fn legacy_microseconds(profile: &[u8]) -> Option<u64> {
    let mut words = profile.as_chunks().0.iter().map(|word| u64::from_ne_bytes(*word));
    let (period, mut samples) = (words.next().filter(|&word| word == 0).and(words.nth(2))?, 0_u64);
    words.next()?;
    loop {
        let (count, depth, leaf) = (words.next()?, words.next()?, words.next()?);
        if leaf == 0 && count == 0 {
            return samples.checked_mul(period);
        }
        samples = samples.checked_add(count)?;
        if depth > 1 {
            words.nth(depth as usize - 2)?;
        }
    }
}
