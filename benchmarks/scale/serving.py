"""The cases for one server with many clients, for the redactor, and for worktrees."""

import contextlib
import hashlib
import subprocess

import inputs
from bench import Bench, Wrong, require
from cases import Place
from editor import Editor

from support import call, edit


def clients(place: Place) -> None:
    count = place.size(30)
    inputs.write(place.root / "shared.txt", "step 0\n")
    with Bench(place.root, place.data) as bench, contextlib.ExitStack() as stack:
        editors = [bench.editor]
        with bench.row(f"{count} editors: join, and open one file"):
            for _ in range(count - 1):
                editors.append(Editor(place.root, bench.environment, plugin=True))
                stack.callback(editors[-1].leave)
            for editor in editors:
                editor.open("shared.txt")
                editor.request("tenon/tasks")
        with bench.row(f"{count} editors: 20 edits reach each"):
            bench.turn(*(edit("shared.txt", f"step {number}", f"step {number + 1}") for number in range(20)))
        require(all(editor.text("shared.txt") == "step 20\n" for editor in editors), "an edit is missing")
        with bench.row(f"{count} editors: a task in each at once"):
            task_ids = []
            for number, editor in enumerate(editors):
                write = call("write_to_file", path=f"made{number}.txt", content="made\n")
                task_ids.append(editor.command("tenon.task", prompt=bench.script(write))["taskId"])
            outcomes = set(map(Editor.outcome_of, editors, task_ids))
        require(outcomes == {"done"}, f"the turns ended with {outcomes}")
        require(len(list(place.root.glob("made*.txt"))) == count, "a file is missing")


def secrets(place: Place) -> None:
    count = place.size(1000)
    size = place.size(10)
    values = [hashlib.sha256(str(number).encode()).hexdigest() for number in range(count)]
    lines = [f"SERVICE_{number}_TOKEN={value}\n" for number, value in enumerate(values)]
    inputs.write(place.root / ".env", "".join(lines))
    leaks = "".join(f"sent {value}\n" for value in values)
    inputs.write(place.root / "app.log", inputs.rows(size * 10**6 - len(leaks)) + leaks)
    with Bench(place.root, place.data) as bench:
        with bench.row(f"{count:,} secrets: read and print {size} MB"):
            last_rows = call("read_file", path="app.log", start_line=(size * 10**6 - len(leaks)) // 64)
            shown = bench.turn(last_rows, call("execute_command", command="cat app.log"))
        logged = "".join(path.read_text() for path in place.data.glob("projects/*/tasks/*.jsonl"))
        require("sent [secret-" in shown, "nothing was hidden")
        require(not any(value in shown or value in logged for value in values), "a secret was shown")
        with bench.row(f"{count:,} secrets: an attachment of {size} MB"):
            attachment = {"name": "log", "text": (place.root / "app.log").read_text()}
            bench.editor.command("tenon.task", prompt=bench.script(), texts=[attachment])
            bench.finish([])
        require(not any(value in bench.model.news for value in values), "a secret was sent")


def worktrees(place: Place) -> None:
    count = place.size(50_000)
    tasks = 3
    inputs.tree(place.root, count)
    git = ["git", "-c", "user.name=Tenon", "-c", "user.email=tenon@example.com", "-c", "gc.auto=0"]
    # The tree's index names blobs that are not stored yet.
    (place.root / ".git/index").unlink()
    subprocess.run([*git, "add", "."], cwd=place.root, check=True)
    subprocess.run([*git, "commit", "--quiet", "--message=Begin"], cwd=place.root, check=True)
    with Bench(place.root, place.data) as bench:
        task_ids = []
        with bench.row(f"{count:,} files: {tasks} worktrees at once, each with a command"):
            for number in range(tasks):
                change = f"sed -i s/value/changed/ part0/unit{number}/*.py"
                prompt = bench.script(call("execute_command", command=change))
                task_ids.append(bench.editor.command("tenon.task", prompt=prompt, worktree=True)["taskId"])
            for _ in task_ids:
                bench.finish([])
        with bench.row(f"{count:,} files: merge each worktree"):
            for task_id in task_ids:
                report = bench.editor.command("tenon.merge", taskId=task_id)
                require(report["complete"], report["message"])
    merged = [path for path in place.root.glob("part0/*/*.py") if "changed" in path.read_text()]
    require(len(merged) == 50 * tasks, "a change was not merged")


def oversized(place: Place) -> None:
    size = max(place.size(100), 11)
    uses = place.size(50_000)
    files = {
        "nested": f"{'(value,' * uses}{')' * uses}",
        "listed": f"[{'value,' * uses}]",
        "ordinary": "print(value)\n" * 1000,
    }
    with Bench(place.root, place.data) as bench:
        editor = bench.editor
        with bench.row(f"A message of {size} MB, refused"):
            try:
                editor.command("tenon.task", prompt="x" * (size * 10**6))
            except RuntimeError as error:
                require("has over" in str(error), str(error))
            else:
                raise Wrong("the message was taken")
        with bench.row(f"The next edit, among {uses:,} nested or listed names"):
            for kind, text in files.items():
                name = f"{kind}.py"
                inputs.write(place.root / name, f"value = 1\n{text}\n")
                editor.open(name)
                editor.type(name, "new_")
                cursor = {"line": 0, "character": 4}
                offer = editor.request(
                    "tenon/nextEdit", textDocument={"uri": editor.uri(name)}, position=cursor
                )
        require(any("new_" in change["text"] for change in offer["edits"]), "the ordinary file got no offer")


CASES = {case.__name__: case for case in (clients, secrets, worktrees, oversized)}
