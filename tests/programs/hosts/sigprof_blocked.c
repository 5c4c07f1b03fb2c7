// Blocks SIGPROF and takes its own.
#define SIGNAL SIGPROF
#define BLOCKED only(SIGPROF)
#define THREADED 0
#include "blocked_signal.h"
