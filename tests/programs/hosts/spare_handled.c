// Handles the profiler's spare signal with each of sigaction's flags.
#define SIGNAL SIGSTKFLT
#include "handled_signal.h"
