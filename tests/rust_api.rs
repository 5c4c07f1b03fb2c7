//! The Rust builder and guard, profiling this test program itself.

#[allow(dead_code, reason = "the suite uses the rest")]
#[path = "suite/support/profile.rs"]
mod profile;

use profile::Profile;
use sigprof::{Builder, Engine, Guest, Labels, Profiler};
use std::hint::black_box;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A process has one profile at a time, so the tests take turns.
struct Turn {
    dir: tempfile::TempDir,
    _guard: MutexGuard<'static, ()>,
}

impl Turn {
    fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self {
            _guard: TURN.lock().unwrap_or_else(PoisonError::into_inner),
            dir: tempfile::tempdir().unwrap(),
        }
    }

    fn file(&self) -> PathBuf {
        self.dir.path().join("cpu.prof")
    }

    fn builder(&self) -> Builder {
        Profiler::builder().file(self.file()).frequency(1000)
    }

    /// The file holds that many calls of `work`.
    #[track_caller]
    fn assert_work(&self, calls: u32) -> Profile {
        let profile = Profile::read(self.file());
        let seconds = profile.seconds_in(&["rust_api::work"]);
        assert!((seconds - WORK_SECONDS * f64::from(calls)).abs() < WORK_SECONDS * 0.4, "{seconds} s");
        profile
    }
}

const WORK_SECONDS: f64 = 0.15;

fn thread_seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[inline(never)]
fn work() {
    let end = thread_seconds() + WORK_SECONDS;
    // It reads the CPU clock rarely, for the reason in `tests/programs/stage.h`.
    while let Ok(left) = Duration::try_from_secs_f64(end - thread_seconds()) {
        let began = Instant::now();
        while began.elapsed() <= left {
            (0..200_000).for_each(|round| _ = black_box(round));
        }
    }
}

#[test]
fn a_snapshot_has_the_labels_that_a_guard_has_set() {
    let _turn = Turn::take();
    let [used, unused] = ["/used", "/unused"].map(|route| Labels::new(&[("route", route)]).unwrap());
    let profiler = Profiler::builder().file(":memory:").frequency(1000).start().unwrap();
    let outer = used.enter();
    drop(unused.enter());
    work();
    drop(outer);
    // Its blocks are stored, and not compressed.
    let bytes = profiler.snapshot().unwrap();
    let holds = |text: &str| bytes.windows(text.len()).any(|piece| piece == text.as_bytes());
    assert!(bytes.starts_with(&[0x1f, 0x8b]) && holds("/used") && !holds("/unused"));
}

#[test]
fn a_guest_has_only_the_time_in_its_scope() {
    let turn = Turn::take();
    let guest = Guest::new(&format!("{},freq=1000", turn.file().display())).unwrap();
    let scope = guest.enter().unwrap();
    assert_eq!(guest.enter().unwrap_err().errno(), libc::EALREADY);
    work();
    drop(scope);
    work();
    guest.finish().unwrap();
    turn.assert_work(1);
}

#[test]
fn stop_completes_a_profile_of_all_threads() {
    let turn = Turn::take();
    let profiler = turn.builder().start().unwrap();
    work();
    std::thread::spawn(work).join().unwrap();
    assert!(profiler.statistics().unwrap().running);
    let statistics = profiler.stop().unwrap();
    let samples = (turn.assert_work(2).seconds() * 1000.0).round() as u64;
    assert_eq!((statistics.running, statistics.samples + statistics.lost_samples), (false, samples));
}

#[test]
fn dropping_the_guard_stops_the_profile_even_in_a_panic() {
    let turn = Turn::take();
    let builder = turn.builder();
    let outcome = std::panic::catch_unwind(|| {
        let _profiler = builder.start().unwrap();
        work();
        std::panic::resume_unwind(Box::new(()))
    });
    assert!(outcome.is_err());
    turn.assert_work(1);
    turn.builder().start().unwrap().stop().unwrap();
}

#[test]
fn flush_pause_and_resume() {
    let turn = Turn::take();
    let profiler = turn.builder().start().unwrap();
    profiler.pause().unwrap();
    work();
    assert!(profiler.statistics().unwrap().paused);
    profiler.resume().unwrap();
    work();
    profiler.flush().unwrap();
    turn.assert_work(1);
}

#[test]
fn every_setting_takes_effect_from_the_builder_or_a_string() {
    let turn = Turn::take();
    let built = turn.builder().interval(Duration::from_millis(2)).engine(Engine::Timer).depth(5);
    let parsed = format!("{},interval=2ms,engine=timer,depth=5", turn.file().display()).parse().unwrap();
    for builder in [built, parsed] {
        let profiler = builder.start().unwrap();
        work();
        let statistics = profiler.statistics().unwrap();
        assert!(statistics.perf_threads == 0 && statistics.timer_threads > 0, "{statistics:?}");
        drop(profiler);
        let profile = turn.assert_work(1);
        assert_eq!(profile.period_us, 2000);
        // The marker of the cut is the sixth.
        assert_eq!(profile.stacks.iter().map(|stack| stack.functions.len()).max(), Some(6));
    }
}

#[test]
fn errors_have_an_errno_and_name_the_cause() {
    let turn = Turn::take();
    let check = |error: sigprof::Error, errno: i32, cause: &str| {
        assert!(error.errno() == errno && error.to_string().contains(cause), "{error:?}");
    };
    check("dept=3".parse::<Builder>().unwrap_err(), libc::EINVAL, "'depth'");
    check(turn.builder().frequency(0).start().unwrap_err(), libc::EINVAL, "out of range");
    check(turn.builder().interval(Duration::MAX).start().unwrap_err(), libc::EINVAL, "out of range");
    check(turn.builder().depth(0).start().unwrap_err(), libc::EINVAL, "depth");
    check(turn.builder().file("a\0b").start().unwrap_err(), libc::EINVAL, "NUL");
    check(turn.builder().file(turn.file().join("below")).start().unwrap_err(), libc::ENOENT, "below");
    assert!(!turn.file().exists());
    let profiler = turn.builder().file("/dev/full").start().unwrap();
    check(turn.builder().start().unwrap_err(), libc::EALREADY, "already running");
    check(profiler.stop().unwrap_err(), libc::ENOSPC, "/dev/full");
}

#[test]
fn a_guard_whose_profile_c_has_stopped_leaves_the_next_one_alone() {
    unsafe extern "C" {
        safe fn profiler_stop() -> i32;
    }
    let turn = Turn::take();
    let stale = turn.builder().start().unwrap();
    assert_eq!(profiler_stop(), 0);
    let current = turn.builder().start().unwrap();
    assert_eq!(stale.pause().unwrap_err().errno(), libc::ESRCH);
    drop(stale);
    work();
    current.stop().unwrap();
    turn.assert_work(1);
}

#[test]
fn a_named_range_wins_over_the_symbol_until_it_is_removed() {
    let (turn, start) = (Turn::take(), work as *const u8);
    assert_eq!(sigprof::add_code(start, 0, "empty").unwrap_err().errno(), libc::EINVAL);
    // It may reach into the next function, which does no harm.
    sigprof::add_code(start, 4096, "generated work").unwrap();
    let profiler = turn.builder().start().unwrap();
    work();
    sigprof::remove_code(start).unwrap();
    work();
    profiler.stop().unwrap();
    assert_eq!(sigprof::remove_code(start).unwrap_err().errno(), libc::ENOENT);
    turn.assert_work(1);
    assert!(String::from_utf8_lossy(&std::fs::read(turn.file()).unwrap()).contains(" generated work\n"));
}

#[test]
fn the_guard_holds_an_endpoint() {
    use std::io::Write;
    let turn = Turn::take();
    let socket = turn.dir.path().join("pprof.sock");
    let endpoint = format!("listen=unix:{}", socket.display()).parse::<Builder>().unwrap().start().unwrap();
    let profiler = turn.builder().start().unwrap();
    let mut stream = std::os::unix::net::UnixStream::connect(&socket).unwrap();
    stream.write_all(b"GET /debug/pprof/flamegraph?seconds=0.1 HTTP/1.0\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(stream).unwrap().starts_with("HTTP/1.1 200 OK"));
    assert_eq!(endpoint.flush().unwrap_err().errno(), libc::ESRCH);
    drop(endpoint);
    assert!(!socket.exists());
    work();
    profiler.stop().unwrap();
    turn.assert_work(1);
}

#[test]
fn a_request_leaves_the_panic_hook_alone() {
    use std::io::{Read, Write};
    let turn = Turn::take();
    let hook_address = || {
        let hook = std::panic::take_hook();
        let address = (&raw const *hook).addr();
        std::panic::set_hook(hook);
        address
    };
    let (before, path) = (hook_address(), turn.dir.path().join("a.sock"));
    let profiler = format!("listen=unix:{}", path.display()).parse::<Builder>().unwrap().start().unwrap();
    let mut stream = std::os::unix::net::UnixStream::connect(path).unwrap();
    write!(stream, "GET /debug/pprof/profile?seconds=0.1&event=wall HTTP/1.0\r\n\r\n").unwrap();
    let mut reply = Vec::new();
    stream.read_to_end(&mut reply).unwrap();
    profiler.stop().unwrap();
    assert!(reply.starts_with(b"HTTP/1.1 200"));
    assert_eq!(hook_address(), before);
}
