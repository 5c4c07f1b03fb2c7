//! Profiles part of a Rust program.
//!
//! ```text
//! cargo run --example builder
//! google-pprof --text target/debug/examples/builder cpu.prof
//! ```

#[inline(never)]
fn collatz_steps(mut n: u64) -> u32 {
    let mut steps = 0;
    while n != 1 {
        n = if n.is_multiple_of(2) { n / 2 } else { 3 * n + 1 };
        steps += 1;
    }
    steps
}

fn main() -> Result<(), sigprof::Error> {
    let profiler = sigprof::Profiler::builder().file("cpu.prof").frequency(1000).start()?;
    let longest = (1..1_000_000).map(collatz_steps).fold(0, u32::max);
    let statistics = profiler.stop()?;
    println!("{longest} steps at most; {} samples", statistics.samples);
    Ok(())
}
