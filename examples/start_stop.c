// Profiles part of a C program. After `cargo build --release`:
//
//     gcc -O2 -g -Iinclude examples/start_stop.c -Ltarget/release -lsigprof -o start_stop
//     LD_LIBRARY_PATH=target/release ./start_stop
//     google-pprof --text start_stop cpu.prof
#include <sigprof.h>
#include <stdio.h>

__attribute__((noinline)) static int count_primes(int limit) {
    int count = 0;
    for (int n = 2; n < limit; n++) {
        int divisor = 2;
        while (divisor * divisor <= n && n % divisor != 0)
            divisor++;
        count += divisor * divisor > n;
    }
    return count;
}

int main(void) {
    if (profiler_start("cpu.prof,freq=1000") != 0) {
        fprintf(stderr, "%s\n", profiler_last_error());
        return 1;
    }
    printf("%d primes\n", count_primes(1500000));
    if (profiler_stop() != 0) {
        fprintf(stderr, "%s\n", profiler_last_error());
        return 1;
    }
    return 0;
}
