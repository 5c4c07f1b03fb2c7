// Works in a different function in each of three programs that share one process.
#include "stage.h"

STAGE(first)
STAGE(second)
STAGE(third)

int main(int argc, char **argv) {
    if (argc == 1)
        return first(), execl(argv[0], argv[0], "2", NULL);
    if (argc == 2)
        return second(), execl(argv[0], argv[0], "2", "3", NULL);
    return third(), 0;
}
