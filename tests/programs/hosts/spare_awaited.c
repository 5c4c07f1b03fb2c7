// Sleeps until its own of the profiler's spare signal comes.
#define SIGNAL SIGSTKFLT
#include "awaited_signal.h"
