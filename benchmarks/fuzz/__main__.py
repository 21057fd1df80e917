"""Fuzzes one of Tenon's parsers with inputs drawn from a grammar. Needs Linux or macOS.

    .venv/bin/python benchmarks/fuzz xml_replies --seconds 180
    .venv/bin/python benchmarks/fuzz xml_replies --seed 4711 --runs 1    # one case again

A target is a file here whose `check(random)` makes one case and asserts what must hold for it.
"""

import argparse
import importlib
import itertools
import os
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from collections.abc import Callable, Iterable
from random import Random

TARGETS = (
    *("xml_replies", "search_replace", "patch", "edit_file", "inline_replies"),
    *("command_rules", "mentions", "redactor", "task_log"),
)
SHOWN = 12  # failures from one line of code
HANG = 20  # seconds of processor time for one case


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def give_up(*_: object) -> None:
    raise AssertionError("it hangs")


def fuzz(
    check: Callable[[Random], str], seeds: Iterable[int], seconds: float
) -> tuple[Counter[str], Counter[str]]:
    """Counts what the cases report, and prints the first failures from each line of code."""
    outcomes, failures = Counter(), Counter()
    signal.signal(signal.SIGPROF, give_up)
    for seed in seeds:
        signal.setitimer(signal.ITIMER_PROF, HANG)
        try:
            outcomes[check(Random(seed))] += 1
        except KeyboardInterrupt:
            break
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{os.path.basename(frame.filename)}:{frame.lineno}"
            failures[place] += 1
            if failures[place] <= SHOWN:
                print(f"seed {seed}, {place}: {error!r:.900}", *getattr(error, "__notes__", ()), flush=True)
        if cpu_seconds() > seconds:
            break
    signal.setitimer(signal.ITIMER_PROF, 0)
    return outcomes, failures


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--seconds", type=float, default=180, help="of processor time")
    parser.add_argument("--seed", type=int, default=time.time_ns() % 10**9, help="of the first case")
    parser.add_argument("--runs", type=int)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tenon-fuzz-") as scratch:
        os.chdir(scratch)
        check = importlib.import_module(args.target).check
        outcomes, failures = fuzz(
            check, itertools.islice(itertools.count(args.seed), args.runs), args.seconds
        )
    runs = outcomes.total() + failures.total()
    print(f"{args.target}: {runs:,} runs in {cpu_seconds():.0f} s: {dict(outcomes)}")
    print(f"{failures.total()} failed", dict(failures) or "")
    return bool(failures)


sys.exit(main())
