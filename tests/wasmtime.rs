//! Profiles of modules that run under wasmtime.

#[allow(dead_code, reason = "shared with the program's tests, which use the rest")]
#[path = "cli/common.rs"]
mod common;
#[path = "../examples/wasmtime.rs"]
mod example;
#[allow(dead_code, unused_imports, reason = "shared with the library's tests, which use the rest")]
#[path = "suite/support/mod.rs"]
mod support;

use common::{assert_seconds, seconds_in};
use nix::time::ClockId;
use sigprof::Guest;
use std::time::Duration;
use support::Workspace;
use wasmtime::{Engine, Func, Instance, Module, Store, Trap};

/// `spin` works, `chatter` only calls, `nap` has the host sleep, and the others end in a trap.
const TROUBLE: &str = r#"
    (module
      (import "host" "sleep" (func $sleep))
      (memory 1)
      (func $count (param $steps i32)
        (loop $again (br_if $again (local.tee $steps (i32.sub (local.get $steps) (i32.const 1))))))
      (func $spin (export "spin") (call $count (i32.const 1000000)))
      (func $inner (param i32) (result i32) (i32.sub (local.get 0) (i32.const 1)))
      (func $outer (param i32) (result i32) (call $inner (local.get 0)))
      (func $chatter (export "chatter") (local $steps i32)
        (local.set $steps (i32.const 1000000))
        (loop $again (br_if $again (local.tee $steps (call $outer (local.get $steps))))))
      (func $nap (export "nap") (call $sleep))
      (func $stray (export "stray") (i32.store (i32.const 0x10000) (i32.const 0)))
      (func $give_up (export "give_up") unreachable)
      (func $endless (export "endless") (call $endless)))"#;

/// An instance of `TROUBLE` with its own profile.
struct Profiled {
    workspace: Workspace,
    file: &'static str,
    store: Store<()>,
    instance: Instance,
    guest: Guest,
}

impl Profiled {
    fn new(file: &'static str, options: &str) -> Self {
        let workspace = Workspace::new();
        let [out, wasm] = [file, "guest.wasm"].map(|name| workspace.path(name));
        std::fs::write(&wasm, wat::parse_str(TROUBLE).unwrap()).unwrap();
        let mut store = Store::new(&Engine::default(), ());
        let module = Module::from_file(store.engine(), &wasm).unwrap();
        let sleep = Func::wrap(&mut store, || std::thread::sleep(Duration::from_millis(300)));
        let instance = Instance::new(&mut store, &module, &[sleep.into()]).unwrap();
        let mut guest =
            Guest::new(&format!("file={},module={},{options}", out.display(), wasm.display())).unwrap();
        guest.set_map(&example::address_map(&module).unwrap()).unwrap();
        Self { workspace, file, store, instance, guest }
    }

    /// Returns the CPU seconds that the call took, and its trap.
    fn call(&mut self, export: &str) -> (f64, Option<Trap>) {
        let now = || Duration::from(ClockId::CLOCK_THREAD_CPUTIME_ID.now().unwrap()).as_secs_f64();
        let function = self.instance.get_typed_func::<(), ()>(&mut self.store, export).unwrap();
        let _inside = self.guest.enter().unwrap();
        let began = now();
        let trap = function.call(&mut self.store, ()).err().map(|error| error.downcast().unwrap());
        (now() - began, trap)
    }

    fn stacks(self) -> Vec<(String, u64)> {
        self.guest.finish().unwrap();
        self.workspace.folded(self.file)
    }
}

/// Of a row in any of the three readers' tables, the share that counts callees too.
fn total_share(row: &str) -> Option<f64> {
    let percent = row.split_whitespace().rev().find_map(|word| word.strip_suffix('%'))?;
    Some(percent.parse::<f64>().ok()? / 100.0)
}

#[track_caller]
fn assert_has_share<'a>(rows: impl Iterator<Item = &'a str>, share: f64) {
    let rows = Vec::from_iter(rows);
    let is_there = rows.iter().filter_map(|row| total_share(row)).any(|seen| (seen - share).abs() < 0.01);
    assert!(is_there, "no {share:.3} in {rows:#?}");
}

#[test]
fn the_example_shows_the_split_of_the_guest_alone() {
    let workspace = Workspace::new();
    // No other test here has a relative path.
    std::env::set_current_dir(workspace.path("")).unwrap();
    example::main().unwrap();
    std::env::set_current_dir("/").unwrap();

    let stacks = workspace.folded("guest.prof");
    println!("{stacks:#?}");
    let whole = ["run;round;heavy;mix", "run;round;light;mix", "run;round;ask_host"];
    let [heavy, light, host] = whole.map(|stack| seconds_in(&stacks, stack) / seconds_in(&stacks, ""));
    assert!((heavy / (heavy + light) - 0.75).abs() < 0.1 && host > 0.04 && heavy + light + host > 0.98);
    // A sample in a prologue may miss a caller, but no frame is the host's or is from outside the scope.
    let mut frames = stacks.iter().flat_map(|(stack, _)| stack.split(';'));
    assert!(frames.all(|frame| ["run", "round", "heavy", "light", "mix", "ask_host"].contains(&frame)));

    let report = workspace.sigprof(&["report", "guest.prof"]).success();
    assert_eq!(report.stderr, "");
    for (name, share) in [(" heavy", heavy), (" light", light), (" ask_host", host)] {
        assert_has_share(report.stdout.lines().filter(|row| row.ends_with(name)), share);
    }

    // Neither pprof reads a module, so they show the offset of each call.
    assert!(std::fs::read(workspace.path("guest.prof")).unwrap().starts_with(&[0, 0, 0, 0, 3, 0, 0, 0]));
    let go = workspace.go_pprof(&["-top", "-addresses", "-symbolize=none", "guest.prof"]);
    let perl = workspace.run(workspace.command("google-pprof").args(["--text", "guest.wasm", "guest.prof"]));
    for table in [go, perl.success().stdout] {
        for share in [heavy, light, host, 1.0] {
            assert_has_share(table.lines(), share);
        }
    }
}

#[test]
fn traps_are_caught_and_the_time_between_them_counts() {
    for file in ["guest.prof", "guest.pb.gz"] {
        let (mut profiled, mut spun) = (Profiled::new(file, "freq=5000"), 0.0);
        while spun < 0.3 {
            spun += profiled.call("spin").0;
            assert_eq!(profiled.call("stray").1, Some(Trap::MemoryOutOfBounds));
            assert_eq!(profiled.call("give_up").1, Some(Trap::UnreachableCodeReached));
        }
        for _ in 0..10 {
            assert_eq!(profiled.call("endless").1, Some(Trap::StackOverflow));
        }
        assert_seconds(seconds_in(&profiled.stacks(), "spin;count"), spun);
    }
}

#[test]
fn wall_time_shows_a_host_call_that_sleeps() {
    let mut profiled = Profiled::new("guest.prof", "freq=1000,event=wall");
    let began = std::time::Instant::now();
    profiled.call("nap");
    let slept = began.elapsed().as_secs_f64();
    assert_seconds(seconds_in(&profiled.stacks(), "nap"), slept);
}

/// Most of these samples are in a prologue or an epilogue, where the frame pointer is still the caller's.
#[test]
fn stacks_are_whole_in_tiny_functions() {
    let (mut profiled, mut spent) = (Profiled::new("guest.prof", "freq=5000"), 0.0);
    while spent < 0.3 {
        spent += profiled.call("chatter").0;
    }
    let stacks = profiled.stacks();
    assert_seconds(seconds_in(&stacks, ""), spent);
    assert!(seconds_in(&stacks, "inner") > 0.0, "{stacks:#?}");
    let is_whole = |(stack, _): &(String, u64)| "chatter;outer;inner".starts_with(stack);
    assert!(stacks.iter().all(is_whole), "{stacks:#?}");
}
