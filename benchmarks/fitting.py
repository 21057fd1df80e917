"""How often a fitted reply restores a real file exactly. Measures the fitting, not a model."""

import argparse
import random
import re
import statistics
import sysconfig
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.suggest.postprocess import fit, is_complete
from tenon.text.line_ends import margin_of

FUNCTION = re.compile(r"^([ \t]*)(?:export |local |async )*(?:def|function) ", re.M)


@dataclass(frozen=True)
class Cut:
    before: str
    text: str
    after: str
    language: str

    @property
    def line(self) -> str:
        return self.before.rpartition("\n")[2]

    @property
    def rest(self) -> str:
        return self.after.partition("\n")[0]


def cut(rng: random.Random, source: str, language: str) -> Cut | None:
    """The rest of a line, a span inside a line, or a block, from a random line."""
    lines = source.split("\n")
    row = rng.choice([row for row, line in enumerate(lines) if line.strip()])
    line, offset = lines[row], sum(len(line) + 1 for line in lines[:row])
    start, end = len(margin_of(line)), len(line.rstrip())
    shape = rng.choice(["rest", "inside", "block"])
    if shape == "block":
        last = row
        while last + 1 < len(lines) and (
            not lines[last + 1].strip() or lines[last + 1].startswith(margin_of(line))
        ):
            last += 1
            if FUNCTION.match(lines[last]) or last - row > 25:
                return None
        end = len("\n".join(lines[row : last + 1]).rstrip())
        if not start or FUNCTION.match(line) or re.match(r"\s*([)\]}]|(end|el\w+|except|finally)\b)", line):
            return None
    elif shape == "inside":
        spans = [
            m.span(m.lastindex)
            for m in re.finditer(r"""(?=\(((?:[^()]|\([^()]*\))+)\)|\[([^][]+)\])""", line)
        ]
        spans += [m.span(2) for m in re.finditer(r"""(["'])([^"'\\]+)\1""", line)]
        if not spans:
            return None
        start, end = rng.choice(spans)
    if shape != "block" and rng.random() < 0.7:
        starts = [m.start() for m in re.finditer(r" ?\w+|\S", line) if start <= m.start() < end]
        start = rng.choice(starts or [start]) + rng.choice([0, 0, 1, 2])
    text = source[offset + start : offset + end]
    return Cut(source[: offset + start], text, source[offset + end :], language) if text.strip() else None


def fenced(c: Cut, text: str) -> str:
    return f"```{c.language}\n{text}\n```"


def lines_above(c: Cut, count: int) -> str:
    return "\n".join(c.before.split("\n")[-count - 1 :])


def lines_below(c: Cut, count: int) -> str:
    return "\n".join(c.after.split("\n")[: count + 1])


def whole_function(c: Cut) -> str | None:
    starts = list(FUNCTION.finditer(c.before))
    end = FUNCTION.search(c.after)
    if starts and len(c.before) - starts[-1].start() < 1500:
        return fenced(c, c.before[starts[-1].start() :] + c.text + c.after[: end.start() if end else None])
    return None


def other_style(c: Cut) -> str | None:
    steps = [len(m) for m in re.findall(r"(?m)^\w.*[:{)]\n( +)\S", c.before + c.text + c.after)]
    if "\n" not in c.text or not steps:
        return None
    return re.sub(
        rf"(?m)^(?: {{{min(steps)}}})+", lambda m: "\t" * (len(m[0]) // min(steps)), c.line + c.text
    )


def runs_on(c: Cut) -> str | None:
    """The cut ends the file's last function, and the reply invents another."""
    if not c.after.strip() or not FUNCTION.search(c.before) or c.rest:
        return None
    end = re.match(r"(\n(?:\}|end))?\n\n+(?=(?:export |local |async )*(?:def|function) )", c.after)
    if not end or not margin_of(c.line):
        return None
    extra = {"python": "def extra():\n    pass", "lua": "function extra()\nend"}
    return c.text + end[0] + extra.get(c.language, "function extra() {\n}")


def closers(c: Cut) -> str:
    return re.match(r"[)\]}]*", c.after)[0]


def is_code(c: Cut) -> bool:
    """The line ends a statement of code, so that prose cannot be its continuation."""
    return bool(re.fullmatch(r"\s*(?:(?:local|const|let) )?[\w.]+ = ", c.line))


# Each kind gives the reply for a cut, or something false if it does not apply.
KINDS = {
    "only the code": lambda c: c.text,
    "fence": lambda c: fenced(c, c.text),
    "prose before a fence": lambda c: "Here is the missing part:\n\n" + fenced(c, c.text),
    "prose after a fence": lambda c: fenced(c, c.text) + "\n\nThis keeps the existing behaviour.",
    "prose after bare code": lambda c: c.text + "\n\nThis keeps the existing behaviour.",
    "unclosed fence": lambda c: f"```{c.language}\n{c.text}",
    "thinking": lambda c: "<think>\nPerhaps:\n```\nx\n```\n</think>\n\n" + c.text,
    "inline backticks": lambda c: "\n" not in c.text and f"`{c.text}`",
    "wrapper tags": lambda c: f"<completion>{c.text}</completion>",
    "cursor marker": lambda c: f"{c.line}<CURSOR>{c.text}",
    "special token": lambda c: c.text + "<|endoftext|>import os",
    "refusal": lambda c: "I'm sorry, but I can't see what belongs here.",
    "pure prose": lambda c: is_code(c) and "The file looks finished, so there is nothing to add.",
    "repeats the word": lambda c: (m := re.search(r"\b[A-Za-z_]\w*$", c.line)) and m[0] + c.text,
    "repeats the line": lambda c: c.line + c.text,
    "repeats the line, unindented": lambda c: c.line.strip() and c.line.lstrip() + c.text,
    "repeats previous lines": lambda c: lines_above(c, 3) + c.text,
    "repeats the function": whole_function,
    "repeats the file": lambda c: len(c.before + c.after) < 8000 and fenced(c, c.before + c.text + c.after),
    "repeats closers": lambda c: closers(c) and c.text + closers(c),
    "repeats the closing quote": lambda c: c.rest[:1] in ("'", '"') and c.text + c.rest[0],
    "repeats the rest of the line": lambda c: c.rest and c.text + c.rest,
    "repeats the next lines": lambda c: c.text + lines_below(c, 3),
    "doubled space": lambda c: c.line.strip() and c.line.endswith(" ") and " " + c.text,
    "missing space": lambda c: c.line.strip() and c.text[0] == " " and c.text[1:],
    "indentation repeated": lambda c: c.line.isspace() and c.line + c.text,
    "indentation dropped": lambda c: "\n" in c.text and c.text.replace("\n" + c.line, "\n"),
    "indentation in tabs": other_style,
    "CRLF reply": lambda c: "\n" in c.text and c.text.replace("\n", "\r\n"),
    "CRLF file": lambda c: "\n" in c.text and c.text,
    "several lines mid-line": lambda c: c.rest and c.text + c.rest + "\nmore = 1\nmost = 2",
    "runs into the next function": runs_on,
    "trailing newlines": lambda c: c.text + "\n\n",
}


def stream(c: Cut, reply: str) -> str:
    """Reads the reply a line at a time, as the server does."""
    for newline in re.finditer("\n", reply):
        if is_complete(c.before, c.after, reply[: newline.end()], c.language):
            return reply[: newline.end()]
    return reply


def sources(rng: random.Random, folder: Path, pattern: str) -> list[str]:
    paths = sorted(p for p in folder.rglob(pattern) if not p.name.endswith(".d.ts") and p.is_file())
    paths = [path for path in paths if 500 < path.stat().st_size < 60_000]
    if not paths:
        raise SystemExit(f"No {pattern} files in {folder}. Name a folder that holds some.")
    return [path.read_text("utf-8", "replace") for path in rng.sample(paths, min(300, len(paths)))]


def cases(
    rng: random.Random, files: list[str], language: str, kind: str, count: int
) -> Iterator[tuple[Cut, str]]:
    for _ in range(count * 2000):
        c = cut(rng, rng.choice(files), language)
        if c and (reply := KINDS[kind](c)):
            if kind == "CRLF file":
                c = Cut(*(part.replace("\n", "\r\n") for part in (c.before, c.text, c.after)), language)
            yield replace(c, text="") if kind in ("refusal", "pure prose") else c, reply
            if not (count := count - 1):
                return


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", type=Path, default=Path(sysconfig.get_path("purelib")))
    parser.add_argument("--typescript", type=Path, required=True, help="a node_modules with .ts sources")
    parser.add_argument("--lua", type=Path, required=True, help="Neovim's runtime folder")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--cases", type=int, default=30, help="for each language and kind")
    parser.add_argument("--misses", action="store_true", help="print each miss")
    arguments = parser.parse_args()
    patterns = {"python": "*.py", "typescript": "*.ts", "lua": "*.lua"}
    tried, restored, times = Counter(), Counter(), []
    for language, pattern in patterns.items():
        rng = random.Random(f"{arguments.seed} {language}")
        files = sources(rng, getattr(arguments, language), pattern)
        for kind in KINDS:
            for c, reply in cases(rng, files, language, kind, arguments.cases):
                read = stream(c, reply)
                began = time.perf_counter()
                got = fit(c.before, c.after, read, language) or ""
                times.append(time.perf_counter() - began)
                for key in ((kind, language), (kind, "all"), ("all", language), ("all", "all")):
                    tried[key] += 1
                    restored[key] += got == c.text
                if got != c.text and arguments.misses:
                    at = next(
                        (i for i, (a, b) in enumerate(zip(got, c.text, strict=False)) if a != b),
                        min(len(got), len(c.text)),
                    )
                    near = slice(max(0, at - 30), at + 30)
                    print(
                        f"{kind}: {c.before[-35:]!r} | {c.after[:20]!r} {c.text[near]!r} became {got[near]!r}"
                    )
    columns = [*patterns, "all"]
    print(" " * 30 + "".join(f"{column:>12}" for column in columns))
    for kind in [*KINDS, "all"]:
        print(f"{kind:30}" + "".join(f"{f'{restored[kind, c]}/{tried[kind, c]}':>12}" for c in columns))
    print(f"Restored exactly: {restored['all', 'all'] / tried['all', 'all']:.1%}")
    median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    print(f"One fit: median {median * 1000:.2f} ms, 99th percentile {slow * 1000:.2f} ms")


if __name__ == "__main__":
    main()
