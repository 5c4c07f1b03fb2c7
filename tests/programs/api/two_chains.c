// Two callers of one leaf, with unequal shares.
#include "api.h"

WORK(smaller, 0.1)
WORK(larger, 0.25)

int main(void) {
    smaller();
    larger();
}
