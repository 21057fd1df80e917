"""Each case checks its results, and prints a row for each thing that it measures."""

import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import inputs
from bench import Bench, require

from support import call, edit
from support.replies import Call
from tenon.workspace.checkpoints.trees import MOST_FILES, REPOSITORY_FACTOR


@dataclass
class Place:
    root: Path  # empty
    data: Path
    shared: Path  # for what several cases use
    share: float

    def size(self, full: int) -> int:
        return max(int(full * self.share), 1)

    def tree(self) -> tuple[Path, int]:
        count = self.size(500_000)
        return inputs.tree(self.shared / f"tree-{count}", count), count


def files(place: Place) -> None:
    root, count = place.tree()
    with Bench(root, place.data) as bench:
        _look_around(bench, f"{count:,} files", count)
        with bench.row(f"{count:,} files: first command"):
            bench.turn(call("execute_command", command="true"))
        covered = "too large" not in bench.warnings()
        require(covered == (count <= MOST_FILES * REPOSITORY_FACTOR), f"wrong warning: {bench.warnings()}")
        try:
            with bench.row(f"{count:,} files: next command, and an edit"):
                write = call("write_to_file", path="edited", content="1\n")
                bench.turn(call("execute_command", command="touch made"), write)
            with bench.row(f"{count:,} files: undo"):
                message = bench.undo(is_complete=covered)
            require(not (root / "edited").exists(), "the edit was not undone")
            require(not (root / "made").exists() if covered else "does not cover" in message, message)
        finally:
            for name in ("made", "edited"):
                (root / name).unlink(missing_ok=True)


def home(place: Place) -> None:
    root, count = place.tree()
    aside = (root / ".git").rename(place.shared / "aside.git")
    try:
        with Bench(root, place.data, home=root) as bench:
            _look_around(bench, "Home folder", count)
            with bench.row("Home folder: command"):
                require("42" in bench.turn(call("execute_command", command="expr 6 '*' 7")), "no output")
            with bench.row("Home folder: edit and undo"):
                bench.turn(call("write_to_file", path="note.txt", content="hello\n"))
                bench.undo()
            require(not (root / "note.txt").exists(), "not undone")
    finally:
        aside.rename(root / ".git")


def _look_around(bench: Bench, title: str, count: int) -> None:
    last = f"file{count - 1}.py"
    with bench.row(f"{title}: first request"):
        bench.turn()
    require("part0/" in bench.model.news, "no list of files")
    with bench.row(f"{title}: search"):
        require(last in bench.turn(call("search_files", path=".", regex=f"step_{count - 1}_0")), "no match")
    with bench.row(f"{title}: list by pattern"):
        require(last in bench.turn(call("list_files", path=".", pattern=last)), "not listed")
    with bench.row(f"{title}: `@` completion"):
        offers = bench.editor.request("tenon/complete", word=f"@File{count - 1}")
        require(any(offer["text"].endswith(last) for offer in offers), "not offered")


def steps(place: Place) -> None:
    count = place.size(2000)
    names = [f"src/unit{number // 50}/file{number}.py" for number in range(count)]
    for number, name in enumerate(names):
        inputs.write(place.root / name, inputs.source(number))
    calls = [
        call("read_file", path=name) if number % 4 else edit(name, "    return value + 9", "    return 0")
        for number, name in enumerate(names)
    ]
    with Bench(place.root, place.data) as bench, bench.row(f"{count:,} steps, each on another file"):
        bench.turn(*calls)
    require(all("return 0" in (place.root / name).read_text() for name in names[::4]), "an edit is missing")
    with Bench(place.root, place.data) as later:
        with later.row(f"{count:,} steps: history, in a new server"):
            later.editor.request("tenon/history", taskId=bench.task)
        finished = [one for one in later.editor.events[-1]["events"] if one["type"] == "tool_finished"]
        require(len(finished) == count, "steps are missing")
        with later.row(f"{count:,} steps: resume"):
            require("step_1_0" in later.turn(calls[1], task=bench.task), "not resumed")
        with later.row(f"{count:,} steps: list the changes"):
            require(len(later.editor.request("tenon/changes")) == len(names[::4]), "changes are missing")
        with later.row(f"{count:,} steps: undo"):
            later.undo()
    require(not any("return 0" in (place.root / name).read_text() for name in names), "not undone")


def tasks(place: Place) -> None:
    count = place.size(1000)
    inputs.write(place.root / "a.py", inputs.source(0, 1000))
    with Bench(place.root, place.data) as bench:
        bench.turn(call("read_file", path="a.py"))
        (log,) = place.data.glob("projects/*/tasks/*.jsonl")
        for number in range(1, count):
            shutil.copy(log, log.with_stem(f"{number:08x}"))
        with bench.row(f"{count:,} stored tasks: list"):
            stored = bench.editor.request("tenon/tasks")
        require(len(stored) == count, "tasks are missing")
        with bench.row(f"{count:,} stored tasks: open each"):
            for task in stored:
                bench.editor.request("tenon/history", taskId=task["id"])
        require(sum(event["type"] == "history" for event in bench.editor.events) == count, "no history")
        with bench.row(f"{count:,} stored tasks: resume one"):
            require("step_0_0" in bench.turn(call("read_file", path="a.py"), task=log.stem), "not resumed")


def file(place: Place) -> None:
    size = place.size(50)
    text = inputs.rows(size * 10**6)
    number = len(text) // 64 * 9 // 10
    line = text[number * 64 :][:63]
    read = call("read_file", path="big.txt", start_line=number + 1, end_line=number + 9)
    _work_on(place, f"{size} MB file", text, read, line[:13], edit("big.txt", line, "changed"), line)


def line(place: Place) -> None:
    size = place.size(5)
    text = "".join(f"f({number:08})," for number in range(size * 10**6 // 12)) + "needle()\n"
    change = edit("big.txt", "needle()", "changed")
    change.arguments["all"] = True
    _work_on(place, f"{size} MB line", text, call("read_file", path="big.txt"), "needle", change, "needle()")


def _work_on(place: Place, title: str, text: str, read: Call, word: str, change: Call, old: str) -> None:
    path, changed = place.root / "big.txt", text.replace(old, "changed")
    inputs.write(path, text)
    with Bench(place.root, place.data) as bench:
        editor = bench.editor
        with bench.row(f"{title}: idle"):
            bench.turn()
        with bench.row(f"{title}: read and search"):
            require(" | " in bench.turn(read), "not read")
            require(word in bench.turn(call("search_files", path=".", regex=word)), "no match")
        with bench.row(f"{title}: edit"):
            bench.turn(change)
        require(path.read_text() == changed, "wrong edit")
        with bench.row(f"{title}: undo"):
            bench.undo()
        require(path.read_text() == text, "wrong undo")
        with bench.row(f"{title}: open, and type 10 keys"):
            editor.open("big.txt")
            for key in "typed now ":
                editor.type("big.txt", key)
                editor.request("tenon/tasks")
        with bench.row(f"{title}, unsaved: search and edit"):
            require(word in bench.turn(call("search_files", path=".", regex=word), change), "no match")
        require(editor.text("big.txt") == " won depyt" + changed, "wrong edit")
        with bench.row(f"{title}, unsaved: undo"):
            bench.undo()
        require(editor.text("big.txt") == " won depyt" + text, "wrong undo")


def pdf(place: Place) -> None:
    pages = place.size(1000)
    inputs.write(place.root / "book.pdf", inputs.pdf(pages))
    with Bench(place.root, place.data) as bench, bench.row(f"{pages:,}-page PDF: read its start and its end"):
        text = bench.turn(*(call("read_file", path="book.pdf", start_line=n) for n in (1, pages * 51 - 9)))
        require("Page 1, line 1:" in text and f"Page {pages}, line 50:" in text, "pages are missing")


def buffers(place: Place) -> None:
    count = place.size(200)
    names = [f"file{number}.py" for number in range(count)]
    for number, name in enumerate(names):
        inputs.write(place.root / name, inputs.source(number, 500))
    for plugin in (True, False):
        title = f"{count} unsaved buffers, {'plugin' if plugin else 'plain editor'}"
        with Bench(place.root, place.data, plugin=plugin) as bench:
            with bench.row(f"{title}: open and type"):
                for name in names:
                    bench.editor.open(name)
                    bench.editor.type(name, "typed = 1\n")
            with bench.row(f"{title}: search"):
                found = bench.turn(call("search_files", path=".", regex="^typed", context=0))
            require(found.count("1:typed") == count, "matches are missing")
            with bench.row(f"{title}: edit each"):
                bench.turn(*(edit(name, "typed = 1", "typed = 2") for name in names))
            require(all(bench.editor.text(name).startswith("typed = 2") for name in names), "not edited")


def mcp(place: Place) -> None:
    count = place.size(500)
    server = {"command": sys.executable, "args": [str(Path(__file__).with_name("many_tools.py")), str(count)]}
    inputs.write(place.data / "mcp.json", json.dumps({"mcpServers": {"many": server}}))
    tool = f"repeat_text_{count - 1}"
    uses = [
        call("use_mcp_tool", server_name="many", tool_name=tool, arguments={"text": f"hi{number}"})
        for number in range(20)
    ]
    with Bench(place.root, place.data) as bench:
        with bench.row(f"{count} MCP tools: connect, and first request"):
            bench.turn()
        require("repeat_text_0" in bench.model.news, "the model was not told")
        with bench.row(f"{count} MCP tools: 20 calls"):
            require(bench.turn(*uses).count(f"{count - 1}: hi") == 20, "results are missing")
        uses[0].arguments["arguments"] |= {"text": "hi", "times": place.size(10**7)}
        with bench.row(f"An MCP result of {place.size(20)} MB"):
            require("Cut here" in bench.turn(uses[0]), "not cut")


def together(place: Place) -> None:
    count = place.size(100)
    inputs.write(place.root / "shared.txt", "".join(f"{name} 0\n\n\n" for name in "abc"))

    def script(name: str) -> Iterator[Call]:
        for number in range(count):
            if number % 10 == 0:
                yield call("execute_command", command=f"echo {number} >>{name}.log")
            yield edit("shared.txt", f"{name} {number}", f"{name} {number + 1}")

    with (
        Bench(place.root, place.data) as bench,
        bench.row(f"Three tasks at once, {count} edits each to one file"),
    ):
        for results in [bench.start(*script(name)) for name in "abc"]:
            bench.finish(results)
    wanted = "".join(f"{name} {count}\n\n\n" for name in "abc")
    require((place.root / "shared.txt").read_text() == wanted, "an edit was lost")


CASES = {one.__name__: one for one in (files, home, steps, tasks, file, line, pdf, buffers, mcp, together)}
