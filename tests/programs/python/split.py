"""Spends CPU time in known places, and prints "SECONDS STACK" for each."""

import asyncio
import multiprocessing
import os
import sys
import threading
import time
import zlib
from collections.abc import Callable, Iterator


def spin(rounds: int) -> int:
    total = 0
    for number in range(rounds):
        total += number * number % 7  # spins
    return total


class Parser:
    def parse(self) -> None:
        spin(1_000_000)


def key(item: int) -> int:
    return spin(1000) + item


def sorts() -> None:
    max(range(1000), key=key)


def produce() -> Iterator[int]:
    for _ in range(500):
        yield spin(2000)


def consumes() -> None:
    for _ in produce():
        pass


async def answer() -> None:
    spin(50_000)
    await asyncio.sleep(0)


async def serve() -> None:
    for _ in range(20):
        await answer()


def squeezes() -> None:
    zlib.compress(os.urandom(1 << 20).hex().encode(), 9)


def größe_大小() -> None:
    spin(1_000_000)


def descends(depth: int) -> None:
    """Its frames fill several chunks of the data stack."""
    if depth == 0:
        spin(1_000_000)
    else:
        descends(depth - 1)


def overflows() -> None:
    sys.setrecursionlimit(5000)
    descends(2000)


def forked() -> None:
    spin(1_000_000)


def spawned() -> None:
    spin(1_000_000)


def measure(work: Callable[[], object], stack: str) -> None:
    start = time.thread_time()
    work()
    print(time.thread_time() - start, stack, flush=True)


def main() -> None:
    measure(
        Parser().parse,
        f"<module>;main;measure;{'Parser.' * (sys.version_info >= (3, 11))}parse;spin",
    )
    measure(sorts, "measure;sorts;key;spin")
    measure(consumes, "measure;consumes;produce;spin")
    measure(lambda: asyncio.run(serve()), "serve;answer;spin")
    measure(größe_大小, "measure;größe_大小;spin")
    measure(lambda: descends(500), "<lambda>" + ";descends" * 501 + ";spin")
    measure(overflows, "profiler_cut_stack" + ";descends" * 1023 + ";spin")
    for method, work in [("fork", forked), ("spawn", spawned)]:
        child = multiprocessing.get_context(method).Process(  # type: ignore[attr-defined]
            target=measure, args=(work, f"run;measure;{work.__name__};spin")
        )
        child.start()
        child.join()
    worker = threading.Thread(
        target=measure, args=(squeezes, "run;measure;squeezes;deflate")
    )
    worker.start()
    worker.join()


if __name__ == "__main__":
    main()
