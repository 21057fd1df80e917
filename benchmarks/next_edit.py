"""Replays the commits of git repositories hunk by hunk, and asks for the next edit after each."""

import argparse
import asyncio
import statistics
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rapidfuzz.distance import Indel

from tenon.config.settings import ServiceSettings
from tenon.models.model import Model, TransientModelError
from tenon.models.providers import ModelPool
from tenon.suggest.folder_state import MOST_TABS
from tenon.suggest.next_edit.model_rewrite import region_around, request_edits
from tenon.suggest.next_edit.repeats import LinesOf, edits_by, rules_in
from tenon.suggest.next_edit.token_changes import tokens
from tenon.suggest.prompt import CompletionContext
from tenon.text.encoding import decode, is_binary
from tenon.text.hunks import Hunk, hunks_between
from tenon.text.line_ends import split_lines
from tenon.text.recent_edits import Jump, RecentEdit, RecentEdits

# Each column is a share of another count.
_SHARES = {
    "offers": "hunks",
    "right": "offers",
    "part": "offers",
    "wrong": "offers",
    "right jumps": "jumps",
}


@dataclass
class File:
    lines: list[str]  # as replayed so far
    hunks: list[Hunk]  # still to come, by the lines of the commit's parent
    shift: int = 0

    def replay(self, name: str) -> RecentEdit:
        hunk = self.hunks.pop(0)
        start, end = hunk.start + self.shift, hunk.end + self.shift
        edit = RecentEdit(name, start, tuple(self.lines[start:end]), hunk.lines)
        self.lines[start:end] = hunk.lines
        self.shift += len(edit.new) - len(edit.old)
        return edit

    def verdict(self, offer: RecentEdit) -> str:
        start = offer.line - self.shift
        for hunk in self.hunks:
            if hunk == Hunk(start, start + len(offer.old), offer.new):
                return "right"
            if hunk.start <= start < hunk.end:
                if offer.old and offer.new and set(offer.new) <= set(hunk.lines):
                    return "right"
                return "part" if any(_leads_to(offer, line) for line in hunk.lines) else "wrong"
        return "wrong"

    def will_change(self, jump: Jump) -> bool:
        return any(hunk.start <= jump.line - self.shift <= hunk.end for hunk in self.hunks)


def repeats(
    edits: list[RecentEdit], buffers: list[str], cursor: int, lines_of: LinesOf
) -> Iterator[RecentEdit]:
    for rule in rules_in(edits, lines_of):
        yield from edits_by(rule, buffers, cursor, lines_of)


def _leads_to(offer: RecentEdit, line: str) -> bool:
    """Whether the offer lies on a shortest way, by tokens, from the old line to this one."""
    old, new, final = (tokens("".join(one)) for one in (offer.old, offer.new, [line]))
    return Indel.distance(old, new) + Indel.distance(new, final) == Indel.distance(old, final)


def git(repository: Path, *words: str) -> bytes:
    return subprocess.run(["git", *words], cwd=repository, check=True, capture_output=True).stdout


def commits(repository: Path, most: int) -> Iterator[dict[str, File]]:
    for commit in git(repository, "rev-list", "--no-merges", "--min-parents=1", f"-{most}", "HEAD").split():
        old, new = f"{commit.decode()}^", commit.decode()
        names = git(repository, "diff", "-z", "--name-only", "--no-renames", "--diff-filter=M", old, new)
        files = {}
        for name in filter(None, names.decode().split("\0")):
            both = [git(repository, "show", f"{version}:{name}") for version in (old, new)]
            if not any(map(is_binary, both)):
                before, after = (split_lines(decode(data)[0]) for data in both)
                files[name] = File(before, hunks_between(before, after))
        yield files


async def from_model(model: Model, edits: list[RecentEdit], lines: list[str]) -> list[RecentEdit]:
    last = edits[-1]
    if (window := region_around(last.buffer, lines, max(last.end - 1, 0))) is None:
        return []
    shown = [(one.buffer, "".join(one.old), "".join(one.new)) for one in edits[-6:]]
    before, after = "".join(lines[: window.line]), "".join(lines[window.end :])
    try:
        return await request_edits(
            model, CompletionContext(last.buffer, "", before, after, edits=shown), window, edits
        )
    except TransientModelError as error:  # A user would get no offer either.
        print(error, file=sys.stderr)
        return []


async def measure(repository: Path, options: argparse.Namespace, model: Model | None) -> Counter[str]:
    tally: Counter[str] = Counter()
    for files in commits(repository, options.commits):
        recent, dismissed, names = RecentEdits(), set[RecentEdit](), list(files)
        for index, name in enumerate(names):
            tabs = {one: files[one].lines for one in names[index : index + MOST_TABS + 1]}
            while files[name].hunks and tally["hunks"] < options.hunks:
                recent.note([edit := files[name].replay(name)])
                edits = [one for one in recent.edits if one.buffer in tabs]
                tally["hunks"] += 1
                if model is None:
                    found = repeats(edits, list(tabs), edit.end, tabs.__getitem__)
                else:
                    found = iter(await from_model(model, edits, tabs[name]) if edits else ())
                offer = next((offer for offer in found if _anywhere(offer) not in dismissed), None)
                if isinstance(offer, Jump):
                    # A jump has no text that could be wrong, so it is counted apart, and only once.
                    tally["jumps"] += 1
                    tally["right jumps"] += files[offer.buffer].will_change(offer)
                    dismissed.add(_anywhere(offer))
                elif offer:
                    verdict = files[offer.buffer].verdict(offer)
                    tally.update(["offers", verdict])
                    if verdict != "right":
                        dismissed.add(_anywhere(offer))
                        if options.show:
                            print(verdict, edits[-1], offer, sep="\n    ")
    return tally


def _anywhere(offer: RecentEdit) -> RecentEdit:
    return RecentEdit(offer.buffer, 0, offer.old, offer.new)


def milliseconds() -> float:
    """With a near miss on every line of 10,000, which is the most work."""
    lines = [f"    value_{number} = self.load(other({number}), name)\n" for number in range(10_000)]
    edits = [RecentEdit("a", at, (f"x = load({at})\n",), (f"x = load({at}, cache)\n",)) for at in (0, 1)]
    lines = [line.replace("self.load(other", "upload(load_other") for line in lines]
    times = []
    for _ in range(21):
        start = time.perf_counter()
        next(repeats(edits, ["a"], 2, lambda _: lines), None)
        times.append((time.perf_counter() - start) * 1000)
    return statistics.median(times)


def row(name: str, tally: Counter[str]) -> str:
    cells = (f"{tally[kind]:,} ({tally[kind] / (tally[of] or 1):.0%})" for kind, of in _SHARES.items())
    return f"| {name} | {tally['hunks']:,} | {' | '.join(cells)} |"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--commits", type=int, default=200, help="the most for each repository")
    parser.add_argument("--hunks", type=int, default=10**9, help="the most for each repository")
    parser.add_argument(
        "--url", help="an OpenAI-compatible service, to measure its model and not the repeats"
    )
    parser.add_argument("--model", default="", help="the model's name at that service")
    parser.add_argument("--show", action="store_true", help="print each offer that was not right")
    options = parser.parse_args()
    models, model, total = ModelPool(), None, Counter[str]()
    if options.url:
        model = await models.get(
            ServiceSettings(provider="openai", base_url=options.url, model=options.model), Path()
        )
    print(
        "| Project | Hunks | Offers | Right | Partly | Wrong | Right jumps |\n|---|--:|--:|--:|--:|--:|--:|"
    )
    for repository in options.repositories:
        total += (tally := await measure(repository, options, model))
        print(row(repository.resolve().name, tally), flush=True)
    print(row("All", total))
    print(f"\nA search for a repeat in 10,000 lines takes {milliseconds():.1f} ms.")
    await models.close()


if __name__ == "__main__":
    asyncio.run(main())
