"""Random text, and whether the time to read it grows faster than the text."""

import time
from collections.abc import Callable, Sequence
from random import Random

_NOTICEABLE = 0.015  # seconds


def soup(random: Random, pieces: Sequence[str], most: int) -> str:
    return "".join(random.choices(pieces, k=random.randint(0, most)))


def assert_linear(run: Callable[[int], object], description: object, repeats: int = 1000) -> str:
    """`run(n)` reads an input with n repeats. Four times as many take 16 times as long if it is quadratic."""

    def seconds(n: int) -> float:
        start = time.process_time()
        run(n)
        return time.process_time() - start

    try:
        small = seconds(repeats)
        if small > _NOTICEABLE:
            ratios = (seconds(4 * repeats) / seconds(repeats) for _ in range(3))
            assert any(ratio < 9 for ratio in ratios), f"super-linear, from {small:.2f} s"
    except AssertionError as error:
        error.add_note(repr(description))
        raise
    return "timed"
