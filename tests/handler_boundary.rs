//! The signal handler and the hooks cannot allocate, panic, sleep, use thread-local storage or call into libc.
//!
//! `tests/boundary` builds it alone, so that each of those is an undefined symbol, as is each system call.
//! A loop that spins on a lock leaves no symbol, and is beyond this check.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};

const PANIC: &str = "probe_panic";
/// `pthread_getspecific` only reads the thread's descriptor, and is called only in a JVM.
const ALLOWED_FUNCTIONS: &str =
    "__errno_location bcmp memcmp memcpy memmove memset pthread_getspecific strlen";
/// None waits for another thread. `flock` is called with `LOCK_NB`, and `rt_sigtimedwait` and `ppoll` with no time to wait.
/// `munlock` is called only after the host's `mlockall`, `getrusage`, `sched_getscheduler` and the `pidfd` calls never under a seccomp
/// filter, and `clone` under one only for a disk that may hang. The thread that it starts calls `close_range` and `exit`.
/// `futex` only adds to a word, under `sigprof record -d`.
const ALLOWED_SYSTEM_CALLS: &str = "
    arch_prctl clone futex getpid getrusage gettid prctl prlimit64 sched_getscheduler
    clock_getres clock_gettime perf_event_open ioctl timer_create timer_delete timer_settime
    madvise mmap mremap munlock munmap process_vm_readv
    close fcntl flock ftruncate getdents64 lseek newfstatat openat pidfd_getfd pidfd_open ppoll pread64 pwrite64 readlinkat renameat sendfile
    rt_sigaction rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigtimedwait rt_tgsigqueueinfo sigaltstack tgkill";
/// Well under the whole handler, and well over one that returns at once.
const LEAST_CODE_BYTES: u64 = 25_000;

fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

struct Probe {
    undefined: Vec<String>,
    /// What `nm` says of the rest.
    defined: String,
}

static WITH_FRAMEHOP: LazyLock<Probe> = LazyLock::new(|| Probe::build(true, ""));

impl Probe {
    fn build(with_framehop: bool, features: &str) -> Self {
        // Every build writes the same file.
        static BUILDING: Mutex<()> = Mutex::new(());
        let _turn = BUILDING.lock();
        let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("boundary");
        let mut cargo = Command::new(env!("CARGO"));
        cargo.current_dir(source("tests/boundary")).args(["rustc", "--release", "--locked"]);
        cargo.args(["--features", features, "--target-dir"]).arg(&target);
        // The C start-up files have undefined symbols of their own.
        cargo.args(["--", "-Clink-arg=-nostartfiles"]);
        if !with_framehop {
            cargo.args(["--cfg", "without_framehop"]);
        }
        output_of(&mut cargo);
        let nm = |flags: [&str; 2]| {
            output_of(Command::new("nm").args(flags).arg(target.join("release/libprobe.so")))
        };
        let undefined = nm(["-uj", "--without-symbol-versions"]).lines().map(String::from).collect();
        Self { undefined, defined: nm(["-SC", "--defined-only"]) }
    }

    fn forbidden(&self) -> Vec<&str> {
        let is_allowed = |name: &str| match name.strip_prefix("SYS_") {
            Some(call) => ALLOWED_SYSTEM_CALLS.split_whitespace().any(|allowed| allowed == call),
            None => ALLOWED_FUNCTIONS.split_whitespace().any(|allowed| allowed == name),
        };
        self.undefined.iter().map(String::as_str).filter(|name| !is_allowed(name)).collect()
    }

    /// The size and name of each symbol that has one of `nm`'s letters.
    fn symbols(&self, kinds: &str) -> impl Iterator<Item = (u64, &str)> {
        self.defined.lines().filter_map(move |line| {
            let [_, size, kind, name] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else { return None };
            Some((u64::from_str_radix(size, 16).ok().filter(|_| kinds.contains(kind))?, name))
        })
    }

    /// A handler that the optimiser has deleted would pass any check.
    fn assert_whole(&self) {
        let code_bytes: u64 = self.symbols("tT").map(|(size, _)| size).sum();
        assert!(code_bytes > LEAST_CODE_BYTES, "only {code_bytes} bytes of code are left");
        for call in ["SYS_perf_event_open", "SYS_process_vm_readv", "SYS_pwrite64", "__errno_location"] {
            assert!(self.undefined.iter().any(|name| name == call), "{call} has been optimised away");
        }
    }
}

/// The module and name of each static under `path`.
fn statics(path: &Path, module: &str) -> Vec<(String, String)> {
    if path.is_dir() {
        let of_child = |child: PathBuf| match child.file_stem().unwrap().to_str().unwrap() {
            name if name == std::env::consts::ARCH => statics(&child, &format!("{module}::cpu")),
            "tests" | "aarch64" | "x86_64" => Vec::new(),
            "mod" => statics(&child, module),
            name => statics(&child, &format!("{module}::{name}")),
        };
        return fs::read_dir(path).unwrap().flat_map(|entry| of_child(entry.unwrap().path())).collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let top_level = text.lines().filter(|line| line.starts_with("static ") || line.starts_with("pub"));
    let names = top_level.filter_map(|line| line.split_once(':')?.0.split_once("static "));
    names.map(|(_, name)| (module.into(), name.into())).collect()
}

#[test]
fn our_own_code_needs_nothing_forbidden() {
    let probe = Probe::build(false, "");
    probe.assert_whole();
    assert_eq!(probe.forbidden(), [""; 0]);
}

/// framehop and gimli have assertions that the optimiser cannot remove.
#[test]
fn framehop_adds_nothing_but_its_assertions() {
    let probe = &*WITH_FRAMEHOP;
    probe.assert_whole();
    assert!(probe.symbols("tT").any(|(_, name)| name.contains("gimli::")), "framehop is not in the probe");
    assert!(probe.forbidden().iter().all(|name| *name == PANIC), "{:?}", probe.forbidden());
}

#[test]
fn no_static_is_taken_for_a_constant() {
    let probe = &*WITH_FRAMEHOP;
    let all = ["base", "sampler"].map(|folder| statics(&source(&format!("src/{folder}")), folder)).concat();
    assert!(!all.is_empty());
    let is_writable = |path: &String| probe.symbols("bBdD").any(|(_, name)| name.contains(path));
    let paths = all.iter().map(|(module, name)| format!("{module}::{name}"));
    let folded: Vec<_> = paths.filter(|path| !is_writable(path)).collect();
    assert!(folded.is_empty(), "add what writes {folded:?} to tests/boundary/src/setup.rs");
}

#[test]
fn each_kind_of_fault_is_noticed() {
    // Faults share a build unless one could leave the other's symbol, as a failed allocation panics.
    let faults = [
        ("allocation,libc_call,wait", &["probe_allocator", "sched_yield", "SYS_clock_nanosleep"][..]),
        ("panic", &[PANIC]),
    ];
    for (features, symbols) in faults {
        let probe = Probe::build(false, features);
        for symbol in symbols {
            assert!(probe.forbidden().contains(symbol), "{symbol} went unnoticed");
        }
    }
}

#[test]
fn the_probe_has_the_versions_that_the_library_has() {
    let checksums = |path: &str| -> BTreeSet<String> {
        let lock = fs::read_to_string(source(path)).unwrap();
        lock.lines().filter(|line| line.starts_with("checksum")).map(String::from).collect()
    };
    assert!(
        checksums("tests/boundary/Cargo.lock").is_subset(&checksums("Cargo.lock")),
        "copy Cargo.lock into tests/boundary, and run cargo check there"
    );
}
