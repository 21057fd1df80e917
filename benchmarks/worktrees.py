"""How long a task's worktree takes to be ready and to be merged, beside git's own commands. Linux only.

Each round times git and then Tenon, so that both meet the same load. Prints a table for the README.
"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from speed import Rig, row  # It puts the tests' support package on the path, so it comes first.

# isort: split
from scale.editor import Editor

from support import Reply, call

CHANGED = 200  # files
THINKING = 2  # seconds that a model might take for its last reply


def measure_round(rig: Rig, editor: Editor, linked: Path) -> dict[str, float]:
    names = rig.names[:: len(rig.names) // CHANGED][:CHANGED]
    change = f"sed -i '20s/This/That/' {' '.join(names)}"
    seconds = {"add": rig.wait_for("git", "worktree", "add", "--detach", str(linked))}
    seconds["usual request"] = rig.turn(editor).launch

    last_reply = Reply("Done.")
    last_reply.before = lambda: time.sleep(THINKING)
    read = Reply(call("read_file", path=names[0]))
    rig.model.play([read, Reply(call("execute_command", command=change)), last_reply])
    task = editor.command("tenon.task", prompt="Go.", worktree=True)["taskId"]
    ending = editor.endings.get(timeout=300)
    if not ending.startswith("Done"):
        raise SystemExit(f"The turn failed: {ending}")
    seconds["first request"] = rig.model.launch
    seconds["ready"] = rig.model.times[1] - rig.model.began
    seconds["first command"] = rig.model.times[2] - rig.model.times[1]

    patch = str(linked.with_suffix(".patch"))
    rig.wait_for("sh", "-c", f'cd "$0" && {change} && git diff --output="$1"', str(linked), patch)
    seconds["apply"] = rig.wait_for("git", "apply", patch) + rig.wait_for("git", "status")
    rig.wait_for("git", "apply", "--reverse", patch)

    began = time.perf_counter()
    report = editor.command("tenon.merge", taskId=task)
    seconds["merge"] = time.perf_counter() - began
    if not report["complete"]:
        raise SystemExit(f"The merge failed: {report['message']}")
    rig.wait_for("git", "apply", "--reverse", patch)  # This fails unless the merge has changed every file.
    rig.wait_for("git", "status")

    # Deleting the merged worktree must not slow the next round down.
    while any(rig.project.home.glob("projects/*/worktrees/*")):
        time.sleep(0.1)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=50_000)
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    rounds = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        rig = Rig(Path(scratch), options.files, options.runs)
        with rig.serve() as editor:
            # A first command makes the project's own checkpoint, which would otherwise run beside a round.
            rig.turn(editor, Reply(call("execute_command", command="true")))
            for number in range(options.runs):
                for name, seconds in measure_round(rig, editor, Path(scratch, f"linked-{number}")).items():
                    rounds[name].append(seconds)
        median = {name: statistics.median(times) for name, times in rounds.items()}
        print("| What | Tenon | Yardstick | Its figure | Ratio |\n|---|--:|---|--:|--:|")
        row("Task to first request", median["first request"], "without a worktree", median["usual request"])
        row("Task to worktree ready", median["ready"], "`git worktree add`", median["add"])
        row("Its first command", median["first command"], "`git worktree add`", median["add"])
        row(f"Merging {CHANGED} files", median["merge"], "`git apply` and `git status`", median["apply"])


if __name__ == "__main__":
    main()
