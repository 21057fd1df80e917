"""The cases for what a user adds, and for what a long task keeps."""

import json

import inputs
from bench import Bench, require
from cases import Place

from support import call, edit


def skills(place: Place) -> None:
    count = place.size(2000)
    for number in range(count):
        head = f"---\nname: skill-{number}\ndescription: {'Does one thing well. ' * 10}\n---\n"
        inputs.write(place.root / f".claude/skills/skill-{number}/SKILL.md", head + inputs.source(number))
    with Bench(place.root, place.data) as bench:
        with bench.row(f"{count:,} skills: first request"):
            bench.turn()
        require("skill-0" in bench.model.news and len(bench.model.news) < 50_000, "not announced briefly")
        with bench.row(f"{count:,} skills: next task"):
            bench.turn()
        with bench.row(f"{count:,} skills: `/` completion"):
            offers = bench.editor.request("tenon/complete", word=f"/skill-{count - 1}")
            require(offers[0]["text"] == f"/skill-{count - 1}", "not offered")


def hooks(place: Place) -> None:
    count, log = place.size(50), place.data / "hooks.log"
    group = {"hooks": [{"type": "command", "command": f"echo {one} >>{log}"} for one in range(count)]}
    inputs.write(place.data / "hooks.json", json.dumps({"hooks": {"PreToolUse": [group]}}))
    names = [f"file{number}.py" for number in range(20)]
    for number, name in enumerate(names):
        inputs.write(place.root / name, inputs.source(number))
    with Bench(place.root, place.data) as bench, bench.row(f"{count} hooks before each of 20 calls"):
        bench.turn(*(call("read_file", path=name) for name in names))
    require(len(log.read_text().split()) == 20 * count, "a hook did not run")


def subagents(place: Place) -> None:
    count = place.size(40)
    for number in range(count):
        inputs.write(place.root / f"file{number}.py", inputs.source(number))
    with Bench(place.root, place.data) as bench, bench.row(f"{count} subagents in one reply, 10 steps each"):
        steps = [call("read_file", path="file0.py", start_line=line) for line in range(1, 11)]
        jobs = [bench.script(*steps) for _ in range(count)]
        bench.turn([call("run_subagent", prompt=job) for job in jobs])
        require(all(len(bench.model.results[job]) == 10 for job in jobs), "steps are missing")


def output(place: Place) -> None:
    count = place.size(100)
    with Bench(place.root, place.data) as bench:
        with bench.row(f"{count} commands that each print 1 MB"):
            bench.turn(*(call("execute_command", command=f"seq {n} 160000") for n in range(count)))
        # A full context moves its old results there too, but those are short.
        kept = [path for path in place.data.glob("projects/*/output/*/*") if path.stat().st_size > 500_000]
        require(len(kept) == count, "output was not kept")
        with bench.row(f"{count} kept outputs: search one"):
            search = call("search_files", path=str(kept[0]), regex="^80000$")
            require("80000" in bench.turn(search, task=bench.task), "no match")
        with bench.row("A command that prints 200 MB"):
            require("24000000" in bench.turn(call("execute_command", command="seq 24000000")), "no end")


def rewinds(place: Place) -> None:
    count, path = place.size(200), place.root / "count.txt"
    inputs.write(path, "0\n")
    with Bench(place.root, place.data) as bench:
        bench.turn()
        with bench.row(f"{count} turns, each with an edit"):
            for number in range(count):
                bench.turn(edit(path.name, str(number), str(number + 1)), task=bench.task)
        with bench.row(f"{count} turns: rewind to the start, and redo"):
            bench.editor.command("tenon.rewind", taskId=bench.task, turn=2)
            require(path.read_text() == "0\n", "not rewound")
            bench.editor.command("tenon.redo", taskId=bench.task)
            require(path.read_text() == f"{count}\n", "not redone")
        with bench.row(f"{count // 2} rewinds of one turn each"):
            for turn in range(count + 1, count + 1 - count // 2, -1):
                bench.editor.command("tenon.rewind", taskId=bench.task, turn=turn)
            require(path.read_text() == f"{count - count // 2}\n", "not rewound")


CASES = {one.__name__: one for one in (skills, hooks, subagents, output, rewinds)}
