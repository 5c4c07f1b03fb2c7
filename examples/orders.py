"""A small job to profile: it makes some orders, reads them back, adds them up and writes a report."""

import json
import random
import re
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta

PRODUCT = re.compile(r"(\d+) x (\w+) at (\d+)")


@dataclass
class Order:
    day: date
    product: str
    cents: int

    @staticmethod
    def parse(line: str) -> "Order":
        fields = json.loads(line)
        count, product, price = PRODUCT.findall(fields["item"])[0]
        return Order(
            date.fromisoformat(fields["day"]), product, int(count) * int(price)
        )


def invent_line() -> str:
    day = date(2026, 1, 1) + timedelta(days=random.randrange(365))
    item = f"{random.randint(1, 9)} x part{random.randrange(500)} at {random.randrange(9000)}"
    return json.dumps({"day": day.isoformat(), "item": item})


def load(lines: Iterable[str]) -> Iterator[Order]:
    for line in lines:
        yield Order.parse(line)


def week_of(order: Order) -> str:
    return order.day.strftime("%G-%V")


def add_up(orders: Iterable[Order]) -> dict[str, int]:
    totals: dict[str, int] = defaultdict(int)
    for order in sorted(orders, key=week_of):
        totals[f"{week_of(order)} {order.product}"] += order.cents
    return totals


def write_report(totals: dict[str, int]) -> bytes:
    return zlib.compress(json.dumps(totals, indent=2).encode() * 4, 9)


def main() -> None:
    lines = [invent_line() for _ in range(100_000)]
    print(len(write_report(add_up(load(lines)))), "bytes")


if __name__ == "__main__":
    main()
