"""Runs Tenon on SWE-bench instances, and writes the predictions that `swebench` evaluates."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import sandboxed_turn
from sandboxed_turn import Row

from tenon.core.errors import TenonError

FIELDS = ("instance_id", "repo", "base_commit", "problem_statement")
PROMPT = "Resolve the following issue by changing this repository. Nobody can answer questions.\n\n"


class GitError(TenonError):
    pass


def main() -> None:
    options = parse_options()
    instances = load_instances(options.instances, options.instance)
    settings = sandboxed_turn.settings_from(options)
    if options.edit_format:
        settings["edit_format"] = options.edit_format
    model = f"tenon/{sandboxed_turn.model_name(settings)}"
    options.predictions.touch()  # A wrong path should fail before any money is spent.
    earlier = sandboxed_turn.read_rows(options.predictions)
    if any(prediction["model_name_or_path"] != model for prediction in earlier):
        raise TenonError(f"{options.predictions} is another model's. Name a new file with --predictions.")
    finished = {prediction["instance_id"] for prediction in earlier}
    missing = []
    for instance in instances:
        name = instance["instance_id"]
        if name in finished:
            continue
        try:
            patch, turn = attempt(instance, settings, options)
        except GitError as error:
            print(f"{name}: {error}", file=sys.stderr)
            missing.append(name)
            continue
        prediction = {"instance_id": name, "model_name_or_path": model, "model_patch": patch, "tenon": turn}
        sandboxed_turn.append_row(options.predictions, prediction)
        print(f"{name}: {turn['outcome']}, with a patch of {len(patch):,} characters", file=sys.stderr)
    if missing:
        raise TenonError(f"There is no prediction for {', '.join(missing)}. The same command tries again.")
    print(f"{options.predictions} has a prediction for each instance.")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("instances", type=Path, help="a .json or .jsonl file")
    sandboxed_turn.add_options(parser, steps=100, dollars=3, seconds=1800)
    parser.add_argument("--edit-format", choices=sandboxed_turn.EDIT_FORMATS)
    parser.add_argument("--instance", nargs="+", metavar="ID", help="run only these")
    parser.add_argument(
        "--repositories", default="https://github.com", help="the URL or folder that holds each OWNER/NAME"
    )
    parser.add_argument(
        "--predictions",
        type=Path,
        default=Path("predictions.jsonl"),
        help="instances that it holds are not run again",
    )
    return parser.parse_args()


def load_instances(path: Path, wanted: list[str] | None) -> list[Row]:
    instances = json.loads(path.read_bytes()) if path.suffix == ".json" else sandboxed_turn.read_rows(path)
    is_complete = all(isinstance(instance, dict) and instance.keys() >= {*FIELDS} for instance in instances)
    if not instances or not is_complete:
        raise TenonError(f"{path} must be a file of instances, each with {', '.join(FIELDS)}.")
    by_id = {instance["instance_id"]: instance for instance in instances}
    unknown = [name for name in wanted or () if name not in by_id]
    if unknown:
        raise TenonError(f"{path} does not hold {', '.join(unknown)}.")
    return [instance for name, instance in by_id.items() if not wanted or name in wanted]


def attempt(instance: Row, settings: Row, options: argparse.Namespace) -> tuple[str, Row]:
    """Return the patch that Tenon makes for the instance, and the figures of its turn."""
    repositories = options.repositories
    if Path(repositories).is_dir():
        repositories = Path(repositories).resolve()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project").resolve()
        check_out(f"{repositories}/{instance['repo']}", instance["base_commit"], folder)
        prompt = PROMPT + instance["problem_statement"]
        turn = sandboxed_turn.run_turn(prompt, folder, Path(scratch, "home"), settings, options.seconds)
        return patch_of(folder), turn


def check_out(source: str, commit: str, folder: Path) -> None:
    """Fetch that commit alone, since the later history holds the answer."""
    folder.mkdir()
    git(folder, "init", "--template=")
    git(folder, "config", "core.autocrlf", "false")
    git(folder, "fetch", "--depth=1", "--no-tags", "--", source, commit)
    git(folder, "checkout", "FETCH_HEAD")
    (folder / ".git/info").mkdir(exist_ok=True)
    (folder / ".git/info/exclude").write_text("__pycache__/\n")


def patch_of(folder: Path) -> str:
    """Return every change since the checkout, with new and binary files, as text for `git apply`."""
    git(folder, "add", "--all")
    diff = ("diff-index", "--cached", "--binary", "HEAD")
    try:
        return git(folder, *diff).decode()
    except UnicodeDecodeError:
        # A prediction is Unicode, so bytes in another encoding survive only in git's binary form.
        (folder / ".git/info/attributes").write_text("* -diff\n")
        return git(folder, *diff).decode()


def git(folder: Path, *arguments: str) -> bytes:
    run = subprocess.run(["git", *arguments], cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    if run.returncode:
        raise GitError(f"git {arguments[0]} failed: {run.stderr.decode(errors='replace').strip()}")
    return run.stdout


if __name__ == "__main__":
    sandboxed_turn.run_script(main)
