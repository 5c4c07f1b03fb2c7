// Blocks every signal, so that it is sampled with the spare one, and takes its own of that.
#define SIGNAL SIGSTKFLT
#define BLOCKED every_signal()
#define THREADED 0
#include "blocked_signal.h"
