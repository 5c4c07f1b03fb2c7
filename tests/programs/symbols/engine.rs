//! A method, with a generic function inlined into it.

mod parts {
    pub struct Engine;

    #[inline(always)]
    fn turn<T>(state: T) -> T {
        std::hint::black_box(state)
    }

    impl Engine {
        #[inline(never)]
        pub fn run(&self) -> u64 {
            (0..30_000_000).fold(1, |state: u64, step| turn(state.wrapping_mul(state) ^ step))
        }
    }
}

fn main() {
    std::hint::black_box(parts::Engine.run());
}
