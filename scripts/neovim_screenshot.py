"""Makes docs/images/neovim.svg from the screen of a real Neovim. Needs `nvim` and `tmux` on PATH.

    .venv/bin/python scripts/neovim_screenshot.py

The task is that of `tenon demo`, with its scripted replies.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))

from support.tmux import Tmux  # noqa: E402

DEMO = ROOT / "clients/tenon_cli/demo"
CELL_WIDTH, CELL_HEIGHT, MARGIN = 9, 19, 12
INIT = """
vim.opt.runtimepath:append(vim.env.PLUGIN)
vim.g.tenon = { settings = { provider = 'replay', model = vim.env.REPLIES } }
vim.o.termguicolors, vim.o.number = true, true
"""


class Terminal(Tmux):
    def resize(self, columns: int, rows: int) -> None:
        self._run("resize-window", "-x", str(columns), "-y", str(rows))

    def capture(self) -> str:
        """The screen with its colours, once it has stopped changing."""
        before = None
        while (screen := self._run("capture-pane", "-p", "-e", "-N")) != before:
            before = screen
            time.sleep(0.5)
        return screen


@contextmanager
def neovim(columns: int, rows: int) -> Iterator[Terminal]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        (folder / "durations").mkdir()
        for source in (DEMO / "sample-project").glob("*.in"):
            shutil.copy(source, folder / "durations" / source.stem)
        replies = (DEMO / "replies.json").read_text(encoding="utf-8").replace("$PYTHON", "python3")
        (folder / "replies.json").write_text(replies, encoding="utf-8")
        (folder / "init.lua").write_text(INIT, encoding="utf-8")
        with Terminal(
            ["nvim", "--clean", "-n", "-u", folder / "init.lua", "durations.py"],
            folder / "durations",
            PLUGIN=str(ROOT / "editors/nvim"),
            REPLIES=str(folder / "replies.json"),
            TENON_HOME=str(folder / "home"),
            XDG_STATE_HOME=str(folder / "state"),
        ) as terminal:
            terminal.see("parse_duration")
            terminal.resize(columns, rows)
            yield terminal


def svg(screen: str) -> str:
    console, backgrounds, texts = Console(), [], []
    lines = Text.from_ansi(screen.removesuffix("\n")).split("\n")
    for row, line in enumerate(lines):
        x, y = MARGIN, MARGIN + row * CELL_HEIGHT
        for text, style, _ in line.render(console):
            width = cell_len(text) * CELL_WIDTH
            if style and style.color and style.bgcolor:
                ink, paper = style.color.get_truecolor().hex, style.bgcolor.get_truecolor().hex
                if style.reverse:
                    ink, paper = paper, ink
                backgrounds.append((paper, f'x="{x}" y="{y}" width="{width}" height="{CELL_HEIGHT}"'))
                face = ' font-weight="bold"' * bool(style.bold) + ' font-style="italic"' * bool(style.italic)
                if words := text.strip():  # Some viewers drop the spaces around them.
                    indent = (len(text) - len(text.lstrip())) * CELL_WIDTH
                    place = f'x="{x + indent}" y="{y + 14}" textLength="{cell_len(words) * CELL_WIDTH}"'
                    texts.append(
                        f'<text {place} fill="{ink}"{face}>{escape(words).replace(" ", "&#160;")}</text>'
                    )
            x += width
    width = max(line.cell_len for line in lines) * CELL_WIDTH + 2 * MARGIN
    height = len(lines) * CELL_HEIGHT + 2 * MARGIN
    ground = backgrounds[-1][0]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"',
            ' font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">',
            f'<rect width="{width}" height="{height}" rx="8" fill="{ground}"/>',
            '<g shape-rendering="crispEdges">',
            *(f'<rect {place} fill="{paper}"/>' for paper, place in backgrounds if paper != ground),
            "</g>",
            *texts,
            "</svg>\n",
        ]
    )


def main() -> None:
    with neovim(columns=140, rows=28) as terminal:
        terminal.enter(":Tenon Read rfc.md and do what it asks.")
        terminal.see("Approve?")
        terminal.enter(":Tenon review")
        terminal.see("accept file")
        terminal.type("]h")  # from the README to the code
        terminal.see("parse_duration(text")
        picture = svg(terminal.capture())
    (ROOT / "docs/images/neovim.svg").write_text(picture, encoding="utf-8")


if __name__ == "__main__":
    main()
