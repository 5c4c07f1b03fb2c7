// Profiles one scope of a C++ program. After `cargo build --release`:
//
//     g++ -O2 -g -Iinclude examples/scope.cpp -Ltarget/release -lsigprof -o scope
//     LD_LIBRARY_PATH=target/release ./scope
//     google-pprof --text scope cpu.prof
#include <algorithm>
#include <iostream>
#include <random>
#include <sigprof.h>
#include <vector>

__attribute__((noinline)) unsigned random_median() {
    std::vector<unsigned> numbers(2000000);
    std::generate(numbers.begin(), numbers.end(), std::mt19937());
    std::sort(numbers.begin(), numbers.end());
    return numbers[numbers.size() / 2];
}

int main() {
    sigprof::Scope profile("cpu.prof,freq=1000");
    if (profile.status() != 0)
        std::cerr << "not profiling: " << profiler_last_error() << '\n';
    std::cout << random_median() << '\n';
}
