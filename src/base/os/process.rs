//! Facts about this process and its threads.

use super::clock::timespec;
use super::descriptors::PrivateThread;
use super::file::{File, descriptor_status, path_status};
use super::{Errno, Result};
use crate::base::text::{Text, parse_number};
use core::ffi::CStr;
use core::mem::ManuallyDrop;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicI32};

const TASKS: &CStr = c"/proc/self/task";
pub(super) const MEMORY: &CStr = c"/proc/thread-self/mem";

/// Their descriptors in the wall sampler. Only that thread touches them.
static HELD_TASKS: AtomicI32 = AtomicI32::new(-1);
static HELD_MEMORY: AtomicI32 = AtomicI32::new(-1);
static HAS_HAD_THREADS: AtomicBool = AtomicBool::new(false);

pub fn pid() -> i32 {
    // SAFETY: no memory is involved.
    unsafe { syscall!(SYS_getpid) }.unwrap_or(0) as i32
}

pub fn tid() -> i32 {
    // SAFETY: no memory is involved.
    unsafe { syscall!(SYS_gettid) }.unwrap_or(0) as i32
}

/// The effective one.
pub fn user() -> u32 {
    // SAFETY: no memory is involved.
    unsafe { syscall!(SYS_geteuid) }.unwrap_or(0) as u32
}

/// The calling thread's name, padded with NULs.
pub fn thread_name() -> [u64; 2] {
    let mut name = [0; 2];
    // SAFETY: the kernel writes 16 bytes.
    let _ = unsafe { syscall!(SYS_prctl, libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

pub fn thread_exists(pid: i32, tid: i32) -> bool {
    // SAFETY: signal 0 is not sent.
    unsafe { syscall!(SYS_tgkill, pid, tid, 0) != Err(Errno(libc::ESRCH)) }
}

pub fn thread_count() -> Result<usize> {
    Ok(threads_and_owner()?.0)
}

/// Whether the caller is the only thread. Without `/proc`, whether no other has ever been noted.
pub fn is_alone() -> bool {
    thread_count().map_or_else(|_| !HAS_HAD_THREADS.load(Relaxed), |count| count == 1)
}

pub fn note_second_thread() {
    HAS_HAD_THREADS.store(true, Relaxed);
}

/// The number of threads, and the main one's effective user and group.
pub fn threads_and_owner() -> Result<(usize, [u32; 2])> {
    let status = held_tasks().map_or_else(|| path_status(TASKS), descriptor_status)?;
    Ok(((status.st_nlink as usize).saturating_sub(2), [status.st_uid, status.st_gid]))
}

/// For the wall sampler: keeps `/proc` within reach after a `chroot` or a change of user.
/// It fails if that `/proc` is of another pid namespace.
pub fn hold_tasks() -> Result<()> {
    let memory = File::open(MEMORY, libc::O_RDONLY).map(ManuallyDrop::new);
    HELD_MEMORY.store(memory.map_or(-1, |file| file.number()), Relaxed);
    let tasks = ManuallyDrop::new(File::open(TASKS, libc::O_RDONLY | libc::O_DIRECTORY)?);
    HELD_TASKS.store(tasks.number(), Relaxed);
    thread_file(tid(), b"comm").map(drop)
}

fn held_tasks() -> Option<i32> {
    PrivateThread::WallSampler.is_caller().then(|| HELD_TASKS.load(Relaxed))
}

pub(super) fn held_memory() -> Option<ManuallyDrop<File>> {
    let number =
        PrivateThread::WallSampler.is_caller().then(|| HELD_MEMORY.load(Relaxed)).filter(|&it| it >= 0)?;
    Some(File::borrowed(number))
}

fn open_in_tasks(name: &[u8]) -> Result<File> {
    let (held, mut path) = (held_tasks(), Text::<48>::new());
    path.push(if held.is_some() { b"." } else { TASKS.to_bytes() }).push(b"/").push(name);
    File::open_in(
        held.unwrap_or(libc::AT_FDCWD),
        path.as_c_str().ok_or(Errno(libc::ENAMETOOLONG))?,
        libc::O_RDONLY,
    )
}

/// One of a thread's files in `/proc`.
pub fn thread_file(tid: i32, name: &[u8]) -> Result<File> {
    open_in_tasks(Text::<32>::new().decimal(tid as u64).push(b"/").push(name).as_bytes())
}

/// Gives `parse` one of a thread's files.
#[cold]
pub fn read_thread_file<T>(tid: i32, name: &[u8], parse: impl FnOnce(&[u8]) -> Option<T>) -> Option<T> {
    let mut text = [0; 4096];
    let length = thread_file(tid, name).ok()?.read_at(&mut text, 0).ok()?;
    parse(text.get(..length)?.trim_ascii_end())
}

/// Field `number` of a `stat` file, as proc(5) counts them. It is 3 or more, since the name can hold any byte.
pub fn stat_field(stat: &[u8], number: usize) -> Option<&[u8]> {
    stat.rsplit(|&byte| byte == b')').next()?.split(|&byte| byte == b' ').nth(number.checked_sub(2)?)
}

/// From its `stat` file. A main thread stays listed after it has ended.
pub fn is_zombie(stat: &[u8]) -> bool {
    stat_field(stat, 3) == Some(b"Z")
}

/// From a thread's `syscall` file: its pc and stack pointer, unless it is running.
pub fn sleeper_in(line: &[u8]) -> Option<(u64, u64)> {
    let words = line.trim_ascii_end().rsplit(|&byte| byte == b' ');
    let mut last_numbers = words.map(|word| parse_number::<16>(word.strip_prefix(b"0x")?));
    Some((last_numbers.next()??, last_numbers.next()??))
}

/// The number after each of these keys in a `status` file.
#[cold]
pub fn numbers_in<const RADIX: u32, const N: usize>(status: &File, keys: [&[u8]; N]) -> Option<[u64; N]> {
    let mut numbers = [None; N];
    let visit = |line: &[u8]| {
        for (number, key) in numbers.iter_mut().zip(keys) {
            let word =
                line.strip_prefix(key).and_then(|rest| rest.trim_ascii().split(|&byte| byte == b' ').next());
            *number = word.and_then(parse_number::<RADIX>).or(*number);
        }
    };
    status.for_each_line_start::<128>(visit).ok()?;
    numbers.iter().all(Option::is_some).then(|| numbers.map(Option::unwrap_or_default))
}

/// The signal mask of any thread.
pub fn blocked_signals(tid: i32) -> Option<u64> {
    numbers_in::<16, 1>(&thread_file(tid, b"status").ok()?, [b"SigBlk:"]).map(|[mask]| mask)
}

/// How often a thread has slept, and how often it has been preempted.
pub fn context_switches(tid: i32) -> Option<[u64; 2]> {
    let keys: [&[u8]; 2] = [b"voluntary_ctxt_switches:", b"nonvoluntary_ctxt_switches:"];
    numbers_in::<10, 2>(&thread_file(tid, b"status").ok()?, keys)
}

/// Of the calling thread. A seccomp filter may not allow the question.
pub fn page_faults() -> Option<u64> {
    (!is_sandboxed()).then_some(())?;
    // SAFETY: `rusage` is plain integers, and the kernel writes one.
    unsafe {
        let mut usage: libc::rusage = core::mem::zeroed();
        syscall!(SYS_getrusage, libc::RUSAGE_THREAD, &raw mut usage).ok()?;
        Some(usage.ru_minflt.wrapping_add(usage.ru_majflt) as u64)
    }
}

/// How long a thread has waited for a CPU, if the kernel counts that.
pub fn run_delay_ns(tid: i32) -> Option<u64> {
    read_thread_file(tid, b"schedstat", |text| parse_number::<10>(text.split(|&byte| byte == b' ').nth(1)?))
        .filter(|&ns| ns != 0)
}

/// From a thread's `status`: the real, effective and saved ids of its user, and then of its group.
pub fn credentials_in(status: &[u8]) -> Option<[[u32; 3]; 2]> {
    let ids = |key: &[u8]| {
        let line = status.split(|&byte| byte == b'\n').find_map(|line| line.strip_prefix(key))?;
        let mut ids = line.split(|&byte| byte == b'\t').map(|id| Some(parse_number::<10>(id)? as u32));
        Some([ids.next()??, ids.next()??, ids.next()??])
    };
    Some([ids(b"Uid:\t")?, ids(b"Gid:\t")?])
}

/// What the main thread gave to `exit`, once it has ended.
pub fn exit_code() -> Option<i32> {
    read_thread_file(pid(), b"stat", |stat| {
        Some(parse_number::<10>(stat.rsplit(|&byte| byte == b' ').next()?)? as i32 >> 8)
    })
}

pub fn for_each_thread(mut visit: impl FnMut(i32)) -> Result<()> {
    open_in_tasks(b"")?.for_each_name(|name| {
        parse_number::<10>(name).into_iter().for_each(|tid| visit(tid as i32));
    })
}

/// The soft limit on a resource.
pub fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limits = [u64::MAX; 2];
    // SAFETY: the kernel writes two words.
    let _ = unsafe { syscall!(SYS_prlimit64, 0, resource, 0, limits.as_mut_ptr()) };
    limits[0]
}

/// Whether a seccomp filter is in force. It may answer an unusual system call by killing the host.
pub fn is_sandboxed() -> bool {
    // SAFETY: no memory is involved.
    !matches!(unsafe { syscall!(SYS_prctl, libc::PR_GET_SECCOMP) }, Ok(0) | Err(Errno(libc::EINVAL)))
}

/// For the calling thread. False under a filter, which might kill for asking.
pub fn is_time_stamp_counter_off() -> bool {
    let mut mode = 0;
    // SAFETY: the kernel writes one int.
    !is_sandboxed()
        && unsafe { syscall!(SYS_prctl, libc::PR_GET_TSC, &raw mut mode) }.is_ok()
        && mode == libc::PR_TSC_SIGSEGV
}

/// For code that may wait, so never for the sampling handler.
pub fn sleep(ns: u64) {
    let time = timespec(ns);
    // SAFETY: the kernel reads `time`.
    let _ = unsafe { syscall!(SYS_clock_nanosleep, libc::CLOCK_MONOTONIC, 0, &raw const time, 0) };
}
