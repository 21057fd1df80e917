"""Drives `tenon serve` at ten times the usual size, against a scripted model, and prints a table.

Needs Linux, and 3 GB and 520,000 inodes in the temporary folder.
"""

import argparse
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

import cases
import extending
import serving
from bench import Wrong
from cases import Place

CASES = serving.CASES | cases.CASES | extending.CASES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}; all by default")
    parser.add_argument("--share", type=float, default=1, help="of each size: 0.5 shows how the cost grows")
    parser.add_argument("--keep", type=Path, help="a folder in which the large tree stays for the next run")
    options = parser.parse_args()
    if unknown := set(options.cases) - CASES.keys():
        parser.error(f"no such case: {', '.join(unknown)}")
    print("| Case | Seconds | CPU seconds | Peak MiB | Longest wait, ms |\n|---|--:|--:|--:|--:|")
    failures = 0
    with tempfile.TemporaryDirectory(prefix="tenon-scale-") as scratch:
        for name in dict.fromkeys(options.cases or CASES):
            folder = Path(scratch, name).resolve()
            (folder / "project").mkdir(parents=True)
            shared = (options.keep or Path(scratch)).resolve()
            try:
                CASES[name](Place(folder / "project", folder / "data", shared, options.share))
            except Wrong as error:
                failures += 1
                print(f"The case `{name}` failed: {error}", file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
