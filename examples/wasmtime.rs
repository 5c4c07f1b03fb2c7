//! Profiles a WebAssembly module, and not the engine that runs it.
//!
//! ```text
//! cargo run --features wasmtime --example wasmtime
//! sigprof report guest.prof
//! ```

use sigprof::{Guest, GuestRange};
use std::hint::black_box;
use wasmtime::{Engine, Error, Func, Instance, Module, Result, Store};

/// Where each piece of the module's machine code came from, as an offset in the `.wasm` file.
pub fn address_map(module: &Module) -> Result<Vec<GuestRange>> {
    let text = module.text().as_ptr() as usize;
    let entries = module.address_map().ok_or_else(|| Error::msg("Config::generate_address_map is off"))?;
    // Prologues, spills and the like have no offset, and count as the code next to them.
    let entries: Vec<_> = entries.filter_map(|(native, offset)| Some((native, offset?))).collect();

    let mut ranges = Vec::new();
    // An entry lasts until the next, which would take in padding and trampolines. So each ends with its function.
    for function in module.functions() {
        let (mut start, function_end) = (function.offset, function.offset + function.len);
        let [first, last] = [start, function_end].map(|at| entries.partition_point(|entry| entry.0 < at));
        for index in first..last {
            let end = if index + 1 < last { entries[index + 1].0 } else { function_end };
            let guest_address = entries[index].1.into();
            ranges.extend((start < end).then_some(GuestRange {
                start: text + start,
                end: text + end,
                guest_address,
            }));
            start = end;
        }
    }
    Ok(ranges)
}

/// Its time counts as that of the guest's function that called it.
fn host_work(state: u64) -> u64 {
    (0..250_000).fold(state, |state, _| black_box((state ^ state >> 29).wrapping_mul(0x2545_f491_4f6c_dd1d)))
}

/// Writes `guest.wasm` and `guest.prof`.
pub fn main() -> Result<()> {
    std::fs::write("guest.wasm", wat::parse_str(include_str!("guest.wat"))?)?;
    let mut store = Store::new(&Engine::default(), ());
    let module = Module::from_file(store.engine(), "guest.wasm")?;
    let imports = [Func::wrap(&mut store, host_work).into()];
    let instance = Instance::new(&mut store, &module, &imports)?;
    let warm_up = instance.get_typed_func::<(), u64>(&mut store, "warm_up")?;
    let run = instance.get_typed_func::<u32, u64>(&mut store, "run")?;

    let mut guest = Guest::new("file=guest.prof,freq=1000,words=32,module=guest.wasm")?;
    guest.set_map(&address_map(&module)?)?;
    for _ in 0..2 {
        // This is outside the scope, so it does not count.
        warm_up.call(&mut store, ())?;
        let _inside = guest.enter()?;
        run.call(&mut store, 100)?;
    }
    guest.finish()?;
    println!("now run: sigprof report guest.prof");
    Ok(())
}
