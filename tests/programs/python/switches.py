"""Greenlets at different depths of the C stack switch to each other, and so overwrite each other's stacks."""

import functools
import importlib
import json
import random
import re
import time

greenlet = importlib.import_module("greenlet")
main = greenlet.getcurrent()
end = time.thread_time() + 0.6
started: list[object] = []


def switches() -> None:
    while True:
        is_due = len(started) == len(ALL) and time.thread_time() < end
        (random.choice(ALL) if is_due else main).switch()


def nests(depth: int, way: int) -> str:
    inner = functools.partial(nests, depth - 1, way * 7 % 11)
    if depth == 0:
        switches()
    elif way % 3 == 0:
        max([0], key=lambda _: inner())
    elif way % 3 == 1:
        re.sub("a", lambda _: inner(), "a")
    else:
        json.dumps(object(), default=lambda _: inner())
    return ""


ALL = [
    greenlet.greenlet(functools.partial(nests, index % 9, index % 10 + 1))
    for index in range(30)
]
for each in ALL:
    each.switch()
    started.append(each)
ALL[0].switch()
