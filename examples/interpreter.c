// Profiles the program that a little stack machine runs, and not the machine. After `cargo build --release`:
//
//     gcc -O2 -g -Iinclude examples/interpreter.c -Ltarget/release -lsigprof -o interpreter
//     LD_LIBRARY_PATH=target/release ./interpreter
//     target/release/sigprof report --format tree guest.prof
#include <sigprof.h>
#include <stdio.h>

enum operation { PUSH, MIX, LOOP, CALL, RETURN };

struct instruction {
    enum operation operation;
    int number;
    const struct instruction *callee;
};

// LOOP counts the top of the stack down, and goes back by its number until that is 0.
static const struct instruction hash[] = {{PUSH, 3000, 0}, {MIX, 31, 0}, {LOOP, 1, 0}, {RETURN, 0, 0}};
static const struct instruction sign[] = {{PUSH, 3, 0}, {CALL, 0, hash}, {LOOP, 1, 0}, {RETURN, 0, 0}};
static const struct instruction verify[] = {{CALL, 0, hash}, {RETURN, 0, 0}};
static const struct instruction start[] = {
    {PUSH, 8000, 0}, {CALL, 0, sign}, {CALL, 0, verify}, {LOOP, 2, 0}, {RETURN, 0, 0}};

// A signal can come between any two stores, so what the callback reads is volatile.
struct machine {
    // For each call in progress, the instruction that it runs next.
    const struct instruction *volatile next[16];
    volatile int depth;
};

static unsigned run(struct machine *machine, const struct instruction *function) {
    int stack[16], top = 0;
    unsigned result = 1;
    machine->next[0] = function;
    for (machine->depth = 1; machine->depth > 0;) {
        int frame = machine->depth - 1;
        const struct instruction *now = machine->next[frame];
        if (now->operation == RETURN) {
            machine->depth = frame;
            continue;
        }
        machine->next[frame] = now + 1;
        if (now->operation == PUSH) {
            stack[top++] = now->number;
        } else if (now->operation == MIX) {
            result = result * now->number + 1;
        } else if (now->operation == CALL) {
            machine->next[frame + 1] = now->callee;
            machine->depth = frame + 2;
        } else if (--stack[top - 1] > 0) {
            machine->next[frame] = now - now->number;
        } else {
            top--;
        }
    }
    return result;
}

static size_t backtrace(void *argument, const void *context, size_t *frames, size_t capacity) {
    const struct machine *machine = argument;
    size_t count = 0;
    (void)context;
    for (int frame = machine->depth - 1; frame >= 0 && count < capacity; frame--)
        frames[count++] = (size_t)machine->next[frame];
    return count;
}

#define NAME(function) profiler_code_add(function, sizeof function, "guest:" #function)

int main(void) {
    static struct machine machine;
    struct profiler_guest *guest;
    if (NAME(hash) || NAME(sign) || NAME(verify) || NAME(start) ||
        profiler_guest_create("guest.prof,freq=1000", &guest) ||
        profiler_guest_set_backtrace(guest, backtrace, &machine) || profiler_guest_enter(guest)) {
        fprintf(stderr, "%s\n", profiler_last_error());
        return 1;
    }
    unsigned result = run(&machine, start);
    if (profiler_guest_leave(guest) || profiler_guest_destroy(guest)) {
        fprintf(stderr, "%s\n", profiler_last_error());
        return 1;
    }
    printf("%u\n", result);
    return 0;
}
