"""churn.py SECONDS: makes and ends frames in every way, so that many samples find one half built.

A function's name says who calls it: `a_b_c` is called only by `a_b`. So a reader can tell any wrong frame.
"""

import sys
import threading
import time
from collections.abc import Coroutine, Generator, Iterator


def m_call() -> None:
    for _ in range(20):
        m_call_small()
        m_call_large(1, 2, 3)


def m_call_small() -> None:
    m_call_small_leaf()


def m_call_small_leaf() -> None:
    pass


def m_call_large(a: int, b: int, c: int) -> int:
    d, e, f = a + b, b + c, a + c
    return m_call_large_leaf(d, e=e, f=f)


def m_call_large_leaf(d: int, e: int, f: int) -> int:
    return d + e + f


def m_native() -> None:
    sorted(range(20), key=m_native_key)
    list(map(m_native_map, range(10)))


def m_native_key(item: int) -> int:
    return item


def m_native_map(item: int) -> int:
    return min(item, 1, key=m_native_map_key)


def m_native_map_key(item: int) -> int:
    return item


def m_gen() -> None:
    for _ in m_gen_outer():
        m_gen_body()
    sum(m_gen_outer())
    started = m_gen_outer()
    next(started)
    try:
        started.throw(KeyError)
    except KeyError:
        pass


def m_gen_body() -> None:
    m_gen_body_leaf()


def m_gen_body_leaf() -> None:
    pass


def m_gen_outer() -> Generator[int, None, None]:
    yield from m_gen_outer_inner()


def m_gen_outer_inner() -> Iterator[int]:
    for _ in range(5):
        yield m_gen_outer_inner_leaf()


def m_gen_outer_inner_leaf() -> int:
    return 1


def m_async() -> None:
    for _ in range(10):
        task: Coroutine[None, None, None] = m_async_outer()
        try:
            task.send(None)
        except StopIteration:
            pass


async def m_async_outer() -> None:
    await m_async_outer_inner()


async def m_async_outer_inner() -> None:
    m_async_outer_inner_leaf()


def m_async_outer_inner_leaf() -> None:
    pass


def m_fresh(number: int) -> None:
    """The code objects are freed at once, and the next ones get their addresses."""
    name = f"m_fresh_{number % 1000:03}"
    source = (
        f"def {name}_in():\n for _ in range(50): pass\ndef {name}():\n {name}_in()\n"
    )
    scope: dict[str, object] = {}
    exec(compile(source, name, "exec"), scope)  # noqa: S102
    function = scope[name]
    assert callable(function)
    function()
    scope.clear()


def m(seconds: float) -> None:
    end, number = time.thread_time() + seconds, 0
    while time.thread_time() < end:
        for _ in range(10):
            m_call()
            m_native()
            m_gen()
            m_async()
        number += 1
        m_fresh(number)


worker = threading.Thread(target=m, args=(float(sys.argv[1]) / 2,))
worker.start()
m(float(sys.argv[1]) / 2)
worker.join()
