"""Types without pause in a real editor while scripted tasks work on the same file, and counts what is lost.

Needs Linux or macOS. benchmarks/typist/README.md has the method.
"""

import argparse
import importlib
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[2] / "tests"))

from playing import play
from stage import set_stage


def main() -> int:
    parser = argparse.ArgumentParser(prog="typist", description=__doc__)
    parser.add_argument("editor", choices=["neovim", "vscode"])
    parser.add_argument("--slow", action="store_true", help="add 80 ms to each round trip")
    parser.add_argument("--terminal", action="store_true", help="make the edits with `tenon run`")
    parser.add_argument("--keys", type=int, default=10_000, help="type at least so many")
    parser.add_argument("--edits", type=int, default=500, help="edit the typed file at least so often")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--builds", type=Path, help="a folder that may hold tenon.vsix already")
    options = parser.parse_args()
    driver = importlib.import_module(options.editor)
    folder = Path(tempfile.mkdtemp(prefix="tenon-typist-")).resolve()
    builds = options.builds or folder
    with set_stage(folder, builds, slow=options.slow) as stage, driver.open_editor(stage) as editor:
        score = play(stage, editor, options.keys, options.edits, options.seed, terminal=options.terminal)
    print(score.report())
    if score.faults:
        print(f"The files are kept in {folder}")
        return 1
    shutil.rmtree(folder, ignore_errors=True)  # On a busy machine, a process that is ending may still write.
    return 0


if __name__ == "__main__":
    sys.exit(main())
