// Blocks every signal in three threads, and takes its own SIGPROF in one.
#define SIGNAL SIGPROF
#define BLOCKED every_signal()
#define THREADED 1
#include "blocked_signal.h"
