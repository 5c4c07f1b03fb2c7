// Code with no unwind tables, whose frames are full of return addresses of calls that have ended.
// flags: -g0 -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-optimize-sibling-calls
#include <stdlib.h>
#include <time.h>

#define KEEP __attribute__((noipa))

static void *ghosts[4];
static unsigned ghost_count;
static volatile long sum;

KEEP static void note_caller(void) { ghosts[ghost_count++] = __builtin_return_address(0); }

// With no time to spend, it only notes its caller.
#define WORK(name, ending)                                                                                   \
    KEEP static void name(clock_t until) {                                                                   \
        void *volatile leftovers[64];                                                                        \
        if (!until) {                                                                                        \
            ghosts[ghost_count++] = __builtin_return_address(0);                                             \
            return;                                                                                          \
        }                                                                                                    \
        for (unsigned round = 0; clock() < until; round++) {                                                 \
            for (unsigned i = 0; i < 64; i++)                                                                \
                leftovers[i] = ghosts[(round + i) % ghost_count];                                            \
            for (long i = 0; i < 300000; i++)                                                                \
                sum += i;                                                                                    \
        }                                                                                                    \
        (void)leftovers;                                                                                     \
        ending;                                                                                              \
    }

WORK(returning_work, return)
// No path from its loop leads to a return.
WORK(endless_work, for (;;) if (sum) exit(0))

static void (*volatile note_pointer)(void) = note_caller;
static void (*volatile work_pointer)(clock_t) = returning_work;

KEEP static void ghost_direct(void) { note_caller(); }
KEEP static void ghost_indirect(void) { note_pointer(); }
KEEP static void ghost_of_same_functions(void) {
    returning_work(0);
    endless_work(0);
}

KEEP static void calls_directly(clock_t until) { returning_work(until); }
KEEP static void calls_indirectly(clock_t until) { work_pointer(until); }
KEEP static void calls_for_good(clock_t until) { endless_work(until); }

int main(void) {
    const clock_t part = CLOCKS_PER_SEC / 10;
    ghost_direct();
    ghost_indirect();
    ghost_of_same_functions();
    calls_directly(clock() + part);
    calls_indirectly(clock() + part);
    calls_for_good(clock() + part);
}
