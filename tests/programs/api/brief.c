// Prints its process id, and does next to nothing.
#include "host.h"

int main(void) { printf("%d", getpid()); }
