// For the programs that are single-stepped.
#pragma once

// Keeps a function whole, and under its own name.
#define KEPT __attribute__((noipa))
// Stepping may begin here.
#define MARKER() __asm__ volatile("int3")
// Keeps the call before it from becoming a jump.
#define NO_TAIL_CALL() __asm__ volatile("")

static volatile long sink;
