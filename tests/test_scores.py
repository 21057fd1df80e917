"""The scripts of benchmarks/scores, but for the part that needs Harbor itself."""

import asyncio
import json
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from support.replies import call, done, edit

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only bubblewrap can be relied on in tests")
SCORES = Path(__file__).parents[1] / "benchmarks" / "scores"


async def test_each_hidden_test_fails_until_the_reference_solution_is_applied(tmp_path):
    suite = runpy.run_path(str(SCORES / "suite.py"))
    tasks = suite["load_tasks"]()
    assert len({task.name for task in tasks}) == 20

    async def check(task):
        folder = tmp_path / task.name
        task.write_files(folder)
        assert await suite["hidden_test_failure"](task, folder), task.name
        for name, old, new in task.solution:
            path = folder / name
            text = path.read_bytes().decode().replace(old, new) if old else new
            path.write_bytes(text.encode())
        assert await suite["hidden_test_failure"](task, folder) is None, task.name

    await asyncio.gather(*map(check, tasks))


def test_a_task_is_scored_once_and_the_models_code_stays_in_the_sandbox(tmp_path, service):
    outside = tmp_path / "outside.txt"
    code = f"""
import contextlib
with contextlib.suppress(OSError):
    open({str(outside)!r}, "w").close()
def clamp(value, low, high):
    return max(low, min(value, high))
"""
    service.script(
        call("write_to_file", path="clamp.py", content=code),
        call("execute_command", command="python3 clamp.py && echo $((6 * 7)) ran"),
        done(),
    )
    command = [sys.executable, SCORES / "run_tasks.py", "--task", "new-function", "--edit-format", "patch"]
    first = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)
    second = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True)

    result = json.loads((tmp_path / "results.jsonl").read_text())
    assert result["input"] > 0 and result["output"] > 0 and result["cost"] > 0
    assert "| default | patch | 1 of 1 | 0 | 3 | 0 |" in first.stdout
    assert second.stdout == first.stdout
    assert "42 ran" in json.dumps(service.last.body)
    assert not outside.exists()


def git(folder, *arguments, **options):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, **options).stdout


def test_a_swe_bench_prediction_rebuilds_every_byte_and_is_made_once(tmp_path, service):
    origin = tmp_path / "acme" / "shop"
    origin.mkdir(parents=True)
    (origin / "prices.py").write_bytes(b"TAX = 1\r\n")
    (origin / "menu.txt").write_bytes(b"caf\xe9\n")
    (origin / "old.txt").write_bytes(b"old\n")
    git(origin, "init")
    git(origin, "add", ".")
    git(origin, "commit", "-m", "The base")
    base = git(origin, "rev-parse", "HEAD", text=True).strip()
    git(origin, "commit", "--allow-empty", "-m", "The later fix")
    instance = {"instance_id": "shop-1", "repo": "acme/shop", "base_commit": base, "problem_statement": "Tax"}
    unreachable = instance | {"instance_id": "gone-1", "repo": "acme/gone"}
    (tmp_path / "instances.json").write_text(json.dumps([unreachable, instance]))
    service.script(
        call("read_file", path="prices.py"),
        edit("prices.py", "TAX = 1", "TAX = 2"),
        call("execute_command", command=r"printf '\0\1' > '新 a.bin'; echo tea >> menu.txt; rm old.txt"),
        call("execute_command", command="git log --all --format=%s"),
        done(),
    )
    command = [sys.executable, SCORES / "swe_bench.py", "instances.json", "--repositories", "."]
    first = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert first.returncode == 1
    assert "There is no prediction for gone-1." in first.stderr
    subprocess.run([*command, "--instance", "shop-1"], cwd=tmp_path, check=True)

    prediction = json.loads((tmp_path / "predictions.jsonl").read_text())
    assert prediction["instance_id"] == "shop-1"
    git(origin, "apply", input=prediction["model_patch"].encode())
    files = {path.name: path.read_bytes() for path in origin.iterdir() if path.is_file()}
    assert files == {"prices.py": b"TAX = 2\r\n", "menu.txt": b"caf\xe9\ntea\n", "新 a.bin": b"\0\1"}
    told = json.dumps(service.last.body)
    assert "The base" in told
    assert "The later fix" not in told


async def test_a_trajectory_has_each_call_with_its_result_and_adds_up(
    project, drive, service, home, tool_format
):
    (project.root / "a.txt").write_text("forty-two\n")
    service.script(
        call("run_subagent", prompt="Look."), call("read_file", path="a.txt"), done("A number."), done()
    )
    await drive().run("Go.")
    (log,) = home.glob("**/tasks/*.jsonl")
    trajectory = runpy.run_path(str(SCORES / "trajectory.py"))["trajectory_of"](log, "1.0")

    (subagent,) = trajectory["subagent_trajectories"]
    replies = [step for step in trajectory["steps"] + subagent["steps"] if step["source"] == "agent"]
    (delegated,) = replies[0]["observation"]["results"]
    assert "A number." in delegated["content"]
    assert delegated["subagent_trajectory_ref"] == [{"trajectory_id": subagent["trajectory_id"]}]
    assert replies[2]["tool_calls"][0]["arguments"] == {"path": "a.txt"}
    assert "forty-two" in replies[2]["observation"]["results"][0]["content"]
    for key in ("prompt_tokens", "completion_tokens", "cost_usd"):
        total = trajectory["final_metrics"][f"total_{key}"]
        assert total > 0
        assert total == pytest.approx(sum(step["metrics"][key] for step in replies))
