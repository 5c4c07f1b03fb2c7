"""Something to profile: about half a second in the interpreter."""


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def distinct_squares(count: int, modulus: int) -> int:
    return len({str(n * n % modulus) for n in range(count)})


if __name__ == "__main__":
    print(fibonacci(31), distinct_squares(1_000_000, 100_003))
