// Sleeps until its own SIGPROF comes.
#define SIGNAL SIGPROF
#include "awaited_signal.h"
