"""Records docs/images/neovim.svg, an animation of a real Neovim's screen. Needs `nvim` and `tmux` on PATH.

    .venv/bin/python scripts/neovim_screenshot.py

The model is scripted, and holds its edit back until the user is in the middle of a line. Each frame is a
capture of the screen. This script chooses how long each is shown, and adds the caption.
"""

import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from html import escape
from pathlib import Path

import pytest
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support import Service, block, call  # noqa: E402
from support.isolation import editor_folders, isolate, stop_server_of  # noqa: E402
from support.tmux import Tmux  # noqa: E402

COLUMNS = 124
ROWS = 20
CELL_WIDTH = 9
CELL_HEIGHT = 19
BASELINE = 14  # pixels below a row's top
MARGIN = 12
BACKGROUND = "#14161b"  # that of Neovim's default colours
KEY_TIME = 0.09  # seconds
INIT = """
vim.opt.runtimepath:append(vim.env.PLUGIN)
vim.g.tenon = { settings = { model = 'scripted', auto_approve = { 'read', 'edit' }, edit_format = 'blocks' } }
vim.o.termguicolors = true
vim.o.background = 'dark'
vim.o.number = true
"""
SOURCE = '''import re

SECONDS = {"s": 1, "m": 60}


def parse_duration(text: str) -> int:
    """Return the number of seconds in a duration.

    """
    match = re.fullmatch(r"(\\d+)([sm])", text)
    if not match:
        raise ValueError(f"not a duration: {text!r}")
    return int(match[1]) * SECONDS[match[2]]
'''
CHANGES = (
    ('SECONDS = {"s": 1, "m": 60}', 'SECONDS = {"s": 1, "m": 60, "h": 3600}\nPART = r"(\\d+)([smh])"'),
    (
        '    match = re.fullmatch(r"(\\d+)([sm])", text)\n    if not match:',
        '    if not re.fullmatch(f"({PART})+", text):',
    ),
    (
        "    return int(match[1]) * SECONDS[match[2]]",
        "    parts = re.findall(PART, text)\n    return sum(int(n) * SECONDS[unit] for n, unit in parts)",
    ),
)
TYPED_BEFORE = "I am typing this sentence"
TYPED_AFTER = " while the agent edits the code."


@dataclass(frozen=True)
class Frame:
    screen: str  # with its colours
    cursor: tuple[int, int]  # the column and the row
    caption: str
    seconds: float


class Recorder(Tmux):
    frames: list[Frame]
    caption = ""

    def capture(self, seconds: float) -> None:
        """Add a frame, once the screen has had time to show the last key."""
        time.sleep(0.1)
        screen = self._run("capture-pane", "-p", "-e", "-N")
        cursor = (int(self.variable("cursor_x")), int(self.variable("cursor_y")))
        self.frames.append(Frame(screen, cursor, self.caption, seconds))

    def type_slowly(self, text: str, key_time: float = KEY_TIME) -> None:
        for character in text:
            self.type(character)
            self.capture(key_time)


@contextmanager
def neovim(service: Service) -> Iterator[Recorder]:
    with tempfile.TemporaryDirectory() as name, pytest.MonkeyPatch.context() as patch:
        folder = Path(name)
        project = folder / "durations"
        project.mkdir()
        (project / "durations.py").write_text(SOURCE, encoding="utf-8")
        (folder / "init.lua").write_text(INIT, encoding="utf-8")
        isolate(patch, folder / "home", service.url)
        try:
            with Recorder(
                ["nvim", "--clean", "-n", "-u", folder / "init.lua", "durations.py"],
                project,
                (COLUMNS, ROWS),
                PLUGIN=str(ROOT / "editors/nvim"),
                ANTHROPIC_API_KEY=service.key,
                **editor_folders(folder),
            ) as recorder:
                recorder.frames = []
                recorder.see("parse_duration")
                yield recorder
        finally:
            stop_server_of(folder / "home")


def record() -> list[Frame]:
    may_edit = threading.Event()
    may_finish = threading.Event()

    def edit(_request: object) -> object:
        may_edit.wait()
        diff = "".join(block(old, new) for old, new in CHANGES)
        return call("replace_in_file", path="durations.py", diff=diff)

    def finish(_request: object) -> str:
        may_finish.wait()
        return "It now takes hours, and several parts such as `1h30m`."

    with closing(Service()) as service, neovim(service) as editor:
        service.script(call("read_file", path="durations.py"), edit, finish)
        editor.caption = "1. Give the agent a task."
        editor.type("8G")
        editor.capture(0.8)
        editor.type_slowly(":Tenon accept durations like 1h30m", KEY_TIME / 2)
        editor.capture(0.5)
        editor.press("Enter")
        editor.until(lambda: len(service.requests) == 2, "the request for the edit")
        editor.caption = "2. Keep typing in the same function."
        editor.capture(0.9)
        editor.type("o    ")
        editor.type_slowly(TYPED_BEFORE)
        may_edit.set()
        editor.see("findall")
        editor.caption = "3. The agent's edit lands above and below you, in mid-sentence."
        editor.capture(0.6)
        editor.type_slowly(TYPED_AFTER, KEY_TIME * 1.5)
        editor.press("Escape")
        may_finish.set()
        editor.see("It now takes hours")
        for line in (TYPED_BEFORE + TYPED_AFTER, *"\n".join(new for _, new in CHANGES).splitlines()):
            editor.see(line)
        editor.caption = "4. Your line and the agent's edit are both there."
        time.sleep(1)
        editor.capture(4)
        return editor.frames


def draw_row(line: Text, row: int) -> str:
    shapes = []
    x = MARGIN
    y = MARGIN + row * CELL_HEIGHT
    for text, style, _ in line.render(Console()):
        width = cell_len(text) * CELL_WIDTH
        if style and style.color and style.bgcolor:
            ink = style.color.get_truecolor().hex
            paper = style.bgcolor.get_truecolor().hex
            if style.reverse:
                ink, paper = paper, ink
            if paper != BACKGROUND:
                shapes.append(
                    f'<rect x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}" fill="{paper}"/>'
                )
            words = text.strip()  # Some viewers drop the spaces around them.
            if words:
                indent = (len(text) - len(text.lstrip())) * CELL_WIDTH
                place = f'x="{x + indent}" y="{y + BASELINE}" textLength="{cell_len(words) * CELL_WIDTH}"'
                weight = ' font-weight="bold"' if style.bold else ""
                shapes.append(
                    f'<text {place} fill="{ink}"{weight}>{escape(words).replace(" ", "&#160;")}</text>'
                )
        x += width
    return "".join(shapes)


def draw_frame(frame: Frame) -> list[str]:
    """Return the frame's parts: each row, the cursor and the caption."""
    lines = Text.from_ansi(frame.screen.removesuffix("\n")).split("\n")
    column, row = frame.cursor
    cursor = f'x="{MARGIN + column * CELL_WIDTH}" y="{MARGIN + row * CELL_HEIGHT}"'
    caption = f'x="{MARGIN}" y="{MARGIN + (ROWS + 1) * CELL_HEIGHT}"'
    return [
        *(draw_row(line, number) for number, line in enumerate(lines)),
        f'<rect {cursor} width="2" height="{CELL_HEIGHT}" fill="#fce094"/>',
        f'<text {caption} fill="#fce094" font-size="18">{escape(frame.caption)}</text>',
    ]


def animate(part: str, shown_in: set[int], frames: list[Frame]) -> str:
    """Return a group that shows the part in these frames. A still viewer shows the last frame."""
    total = sum(frame.seconds for frame in frames)
    values: list[str] = []
    times = []
    start = 0.0
    for number, frame in enumerate(frames):
        value = "inline" if number in shown_in else "none"
        if values[-1:] != [value]:
            values.append(value)
            times.append(f"{start / total:.4f}")
        start += frame.seconds
    if len(values) == 1:
        return part
    return (
        f'<g display="{values[-1]}"><animate attributeName="display" calcMode="discrete" dur="{total:.2f}s" '
        f'repeatCount="indefinite" values="{";".join(values)}" keyTimes="{";".join(times)}"/>{part}</g>'
    )


def svg(frames: list[Frame]) -> str:
    # Most rows stay the same from one frame to the next, so each is drawn once.
    shown_in: dict[str, set[int]] = defaultdict(set)
    for number, frame in enumerate(frames):
        for part in filter(None, draw_frame(frame)):
            shown_in[part].add(number)
    width = COLUMNS * CELL_WIDTH + 2 * MARGIN
    height = (ROWS + 1) * CELL_HEIGHT + 2 * MARGIN
    note = f'x="{width - MARGIN}" y="{height - MARGIN}" text-anchor="end"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"',
            ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">',
            f'<rect width="{width}" height="{height}" rx="8" fill="{BACKGROUND}"/>',
            f'<text {note} fill="#9b9ea4">Real Neovim, scripted model</text>',
            *(animate(part, numbers, frames) for part, numbers in shown_in.items()),
            "</svg>\n",
        ]
    )


if __name__ == "__main__":
    (ROOT / "docs/images/neovim.svg").write_text(svg(record()), encoding="utf-8")
