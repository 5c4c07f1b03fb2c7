// Works at once, and again when two seconds have passed.
#include "stage.h"

STAGE(early)
STAGE(late)

int main(void) {
    early();
    sleep(2);
    late();
}
