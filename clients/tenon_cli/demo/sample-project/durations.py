import re

SECONDS = {"s": 1, "m": 60}


def parse_duration(text: str) -> int:
    """The number of seconds in a duration such as "5m"."""
    match = re.fullmatch(r"(\d+)([sm])", text)
    if not match:
        raise ValueError(f"not a duration: {text!r}")
    return int(match[1]) * SECONDS[match[2]]
