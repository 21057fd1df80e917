"""Markdown drawn a line at a time, so that a finished line is never drawn again."""

import re

from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from tenon.text.display import printable

_FENCE = re.compile(r"\s*(`{3,}|~{3,})\s*([^`\s]*)[^`]*")
_HEADING = re.compile(r" {0,3}#{1,6} +(.*)")
_RULE = re.compile(r" {0,3}(?:-{3,}|\*{3,}|_{3,}) *")
_LEAD = re.compile(r"( *)(?:([-*+] )|(\d{1,9}[.)] )|(> ?))?")
_TABLE_RULE = re.compile(r"[ |:-]*")
_CELL_END = re.compile(r"(?<!\\)\|")
# The bounds keep a line that is full of stray marks linear.
_SPAN = re.compile(
    r"(?<!`)(?P<ticks>`{1,3})(?!`)(?P<cyan>.{1,300}?)(?<!`)(?P=ticks)(?!`)"
    r"|(?<![A-Za-z0-9*\\])\*\*(?=\S)(?P<bold>.{1,300}?)(?<=\S)\*\*(?!\*)"
    r"|(?<![\w*\\])\*(?=\w)(?P<italic>[^*]{1,300}?)(?<=\S)\*(?![\w*])"
    r"|~~(?=\S)(?P<strike>.{1,300}?)~~"
)
_LONGEST_STYLED = 4000  # characters in a line
_PREVIEW = 2000


class MarkdownStream:
    """Gives rows for the screen. Links and HTML stay as they were written."""

    def __init__(self, console: Console, style: str = "") -> None:
        self._console = console
        self._style = style
        self._partial: list[str] = []
        self._fence = ""
        self._syntax: Syntax | None = None
        self._table: list[str] = []  # held back until its columns' widths are known
        self._begun = self._gap = False

    def feed(self, text: str) -> list[Text]:
        """The rows that this piece completes."""
        *ends, rest = text.split("\n")
        rows = []
        for end in ends:
            rows += self._take(self._clean("".join(self._partial) + end))
            self._partial.clear()
        if rest:
            self._partial.append(rest)
        return rows

    def finish(self) -> list[Text]:
        return self.feed("\n" if self._partial else "") + self._end_table()

    def preview(self) -> list[Text]:
        """The end of what is not complete yet."""
        line = self._clean("".join(self._partial[-_PREVIEW:])[-_PREVIEW:])
        rows = [Text(row, "dim") for row in self._table[-10:]]
        if line.strip():
            rows += [Text()] * self._gap + self._wrapped(Text(), Text(line) if self._fence else _inline(line))
        return rows

    def _clean(self, line: str) -> str:
        return printable(line.removesuffix("\r")).expandtabs(4)

    def _take(self, line: str) -> list[Text]:
        if self._fence:
            if line.strip().startswith(self._fence) and not line.strip().strip(self._fence[0]):
                self._fence = ""
                return []
            return [Text("  ") + self._code(line)]
        rows = [] if line.lstrip().startswith("|") else self._end_table()
        if not line.strip():
            self._gap = self._begun
            return rows
        rows += [Text()] * self._gap
        self._begun, self._gap = True, False
        return rows + self._block(line)

    def _block(self, line: str) -> list[Text]:
        if len(line) > _LONGEST_STYLED:
            return [*self._end_table(), Text(line, self._style)]
        if fence := _FENCE.fullmatch(line):
            self._fence = fence[1]
            coloured = fence[2] and not self._style
            self._syntax = Syntax("", fence[2], theme="ansi_dark") if coloured else None
            return []
        if line.lstrip().startswith("|"):
            self._table.append(line)
            return []
        if heading := _HEADING.fullmatch(line):
            return self._wrapped(Text(), _inline(heading[1], "bold underline"))
        if _RULE.fullmatch(line):
            return [Text("─" * min(self._console.width, 40), "dim")]
        lead = _LEAD.match(line)
        assert lead
        mark = "• " if lead[2] else "▌ " if lead[4] else lead[3] or ""
        return self._wrapped(Text(lead[1] + mark), _inline(line[lead.end() :]))

    def _code(self, line: str) -> Text:
        if self._syntax is None or len(line) > _LONGEST_STYLED:
            return Text(line, self._style or "cyan")
        code = self._syntax.highlight(line)
        code.rstrip()
        code.justify = None
        return code

    def _wrapped(self, lead: Text, body: Text) -> list[Text]:
        rows = body.wrap(self._console, max(self._console.width - lead.cell_len, 10))
        return [
            Text.assemble(" " * lead.cell_len if number else lead, row, style=self._style)
            for number, row in enumerate(rows)
        ]

    def _end_table(self) -> list[Text]:
        lines, self._table = self._table, []
        if len(lines) < 2 or not _TABLE_RULE.fullmatch(lines[1]):
            return [Text(line, self._style) for line in lines]
        from rich import box
        from rich.table import Table

        head, _, *body = (
            [_inline(cell.strip().replace("\\|", "|")) for cell in _CELL_END.split(line.strip().strip("|"))]
            for line in lines
        )
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for cell in head:
            table.add_column(cell, overflow="fold")
        for row in body:
            table.add_row(*row)
        return [
            Text.assemble(*((part.text, part.style or "") for part in row), style=self._style)
            for row in self._console.render_lines(table, pad=False)
        ]


def _inline(line: str, style: str = "") -> Text:
    text, at = Text(style=style), 0
    for span in _SPAN.finditer(line):
        kind = span.lastgroup or ""
        text.append(line[at : span.start()])
        text.append(Text(span[kind], kind) if kind == "cyan" else _inline(span[kind], kind))
        at = span.end()
    return text.append(line[at:])
