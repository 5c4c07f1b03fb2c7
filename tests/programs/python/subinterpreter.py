"""Runs code in a second interpreter, in the same thread. It needs Python 3.14."""

import importlib


def enters() -> None:
    other = importlib.import_module("concurrent.interpreters").create()
    other.exec("def inside():\n    for _ in range(5_000_000): pass\ninside()")
    other.close()


enters()
