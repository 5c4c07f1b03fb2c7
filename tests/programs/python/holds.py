"""Waits and allocates on known lines. It ends while daemon threads are busy in native code."""

import os
import threading
import time
import zlib

SMALL_OBJECTS = 100_000


def sleeps() -> None:
    time.sleep(0.3)  # short wait
    time.sleep(0.6)  # long wait


def keeps() -> list[bytes]:
    kept = [b""] * SMALL_OBJECTS
    for index in range(SMALL_OBJECTS):
        kept[index] = bytes(167)  # small objects
    return kept


def drops() -> None:
    for _ in range(SMALL_OBJECTS):
        bytes(167)  # dropped objects


def reserves() -> bytearray:
    return bytearray(30_000_000)  # large block


def squeezes() -> None:
    data = os.urandom(1 << 20)
    while True:
        zlib.compress(data)


sleeper = threading.Thread(target=sleeps)
sleeper.start()
sleeper.join()
held = keeps(), reserves()
drops()
if os.environ.get("DAEMONS"):
    for _ in range(3):
        threading.Thread(target=squeezes, daemon=True).start()
    time.sleep(0.05)
else:
    # Python would free them on its way out.
    os._exit(0)
