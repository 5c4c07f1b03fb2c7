"""Runs code in other interpreters, in the same thread. Each gets the addresses of the last. It needs Python 3.14."""

import importlib


def enters(number: int) -> None:
    other = importlib.import_module("concurrent.interpreters").create()
    other.exec(
        f"def inside_{number}():\n    for _ in range(1_000_000): pass\ninside_{number}()"
    )
    other.close()


for number in range(8):
    enters(number)
