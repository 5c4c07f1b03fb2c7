//! Waits for Rust's locks in known ways, and prints "WAITER HOLDER SECONDS".

use std::hint::black_box;
use std::sync::{Barrier, Condvar, Mutex, Once, RwLock, mpsc};
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

const WAITERS: usize = 3;
const HOLD: Duration = Duration::from_millis(20);

static MUTEX: Mutex<()> = Mutex::new(());
static RWLOCK: RwLock<()> = RwLock::new(());
static HELD: Barrier = Barrier::new(WAITERS + 1);

macro_rules! parts {
    ($($holder:ident: $hold:expr, $waiter:ident: $wait:expr;)*) => {
        $(
            #[inline(never)]
            fn $holder() -> &'static str {
                let guard = $hold.unwrap();
                HELD.wait();
                sleep(HOLD);
                drop(guard);
                black_box(stringify!($holder))
            }

            #[inline(never)]
            fn $waiter() -> Duration {
                let began = Instant::now();
                let _guard = $wait.unwrap();
                black_box((stringify!($waiter), began.elapsed())).1
            }
        )*

        fn contend_for_each() {
            $(println!("{} {} {}", stringify!($waiter), stringify!($holder), contend($waiter, $holder));)*
        }
    };
}

parts! {
    holds_mutex: MUTEX.lock(), waits_for_mutex: MUTEX.lock();
    writes: RWLOCK.write(), waits_to_read: RWLOCK.read();
    reads: RWLOCK.read(), waits_to_write: RWLOCK.write();
    writes_first: RWLOCK.write(), waits_to_write_next: RWLOCK.write();
}

fn contend(waiter: fn() -> Duration, holder: fn() -> &'static str) -> f64 {
    let round = |_| {
        let waiters = [(); WAITERS].map(|()| thread::spawn(move || (HELD.wait(), waiter()).1));
        holder();
        waiters.map(|waiter| waiter.join().unwrap().as_secs_f64())
    };
    (0..10).flat_map(round).sum()
}

/// Waiting for work is not contention. The condition passes through each of a mutex's states.
#[inline(never)]
fn idles(turn: &(Mutex<u32>, Condvar), work: mpsc::Receiver<()>, once: &Once) {
    drop(turn.1.wait_while(turn.0.lock().unwrap(), |turn| *turn < 5));
    work.recv().unwrap();
    once.call_once(|| {});
    black_box(());
}

#[inline(never)]
fn gives_work(turn: &(Mutex<u32>, Condvar), work: mpsc::Sender<()>, once: &Once) {
    for _ in 0..5 {
        sleep(2 * HOLD);
        *turn.0.lock().unwrap() += 1;
        turn.1.notify_one();
    }
    once.call_once(|| (sleep(2 * HOLD), work.send(()).unwrap(), sleep(2 * HOLD)).0);
    black_box(());
}

fn main() {
    let (turn, (sender, receiver), once) = (Default::default(), mpsc::channel(), Once::new());
    thread::scope(|scope| {
        scope.spawn(|| idles(&turn, receiver, &once));
        gives_work(&turn, sender, &once);
    });
    contend_for_each();
}
