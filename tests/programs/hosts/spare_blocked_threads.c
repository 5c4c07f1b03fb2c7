// Blocks every signal in three threads, and takes its own of the profiler's spare signal in one.
#define SIGNAL SIGSTKFLT
#define BLOCKED every_signal()
#define THREADED 1
#include "blocked_signal.h"
