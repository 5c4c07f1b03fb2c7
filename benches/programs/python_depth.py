"""Fixed work below 30 Python frames, each of its own function. Prints how long that took."""

import time

DEPTH = 30


def work() -> None:
    total = 0
    for number in range(10_000_000):
        total += number * number % 7


scope: dict[str, object] = {"level_0": work}
# The module's frame, that of `exec` and that of `work` make up the number.
for level in range(1, DEPTH - 2):
    exec(f"def level_{level}():\n    level_{level - 1}()\n", scope)  # noqa: S102
began = time.perf_counter()
exec(f"level_{DEPTH - 3}()", scope)  # noqa: S102
print(f"elapsed={time.perf_counter() - began}")
