// Handles SIGPROF with each of sigaction's flags.
#define SIGNAL SIGPROF
#include "handled_signal.h"
