"""Markdown drawn a line at a time, so that a finished line is never drawn again."""

from markdown_it import MarkdownIt
from rich.console import Console
from rich.syntax import Syntax
from rich.text import Text

from tenon.text.display import printable
from tenon.text.line_ends import margin_of

# Links, HTML and indented code are not among the rules, so they stay as they were written.
_PARSER = MarkdownIt("zero").enable(
    ["heading", "hr", "fence", "list", "blockquote", "table", "backticks", "emphasis", "strikethrough"]
)
_STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
_LONGEST_STYLED = 4000  # characters in a line
_PREVIEW_LENGTH = 2000


class MarkdownStream:
    """A stream turns pieces of text into rows for the screen. Links and HTML stay as they were written."""

    def __init__(self, console: Console, style: str = "") -> None:
        self._console = console
        self._style = style
        self._partial: list[str] = []
        self._fence = ""
        self._syntax: Syntax | None = None
        self._table: list[str] = []  # held back until its columns' widths are known
        self._has_text = False
        self._blank_line_due = False

    def feed(self, text: str) -> list[Text]:
        """Return the rows that this piece completes."""
        *ends, rest = text.split("\n")
        rows = []
        for end in ends:
            rows += self._rows_for(self._clean("".join(self._partial) + end))
            self._partial.clear()
        if rest:
            self._partial.append(rest)
        return rows

    def finish(self) -> list[Text]:
        return self.feed("\n" if self._partial else "") + self._end_table()

    def preview(self) -> list[Text]:
        """Return the end of what is not complete yet."""
        line = self._clean("".join(self._partial[-_PREVIEW_LENGTH:])[-_PREVIEW_LENGTH:])
        rows = [Text(row, "dim") for row in self._table[-10:]]
        if line.strip():
            if self._blank_line_due:
                rows.append(Text())
            rows += self._wrapped(Text(), Text(line) if self._fence else _inline(line))
        return rows

    def _clean(self, line: str) -> str:
        return printable(line.removesuffix("\r")).expandtabs(4)

    def _rows_for(self, line: str) -> list[Text]:
        if self._fence:
            if line.strip().startswith(self._fence) and not line.strip().strip(self._fence[0]):
                self._fence = ""
                return []
            return [Text("  ") + self._code(line)]
        rows = [] if line.lstrip().startswith("|") else self._end_table()
        if not line.strip():
            self._blank_line_due = self._has_text
            return rows
        if self._blank_line_due:
            rows.append(Text())
        self._has_text = True
        self._blank_line_due = False
        return rows + self._block(line)

    def _block(self, line: str) -> list[Text]:
        if len(line) > _LONGEST_STYLED:
            return [*self._end_table(), Text(line, self._style)]
        if line.lstrip().startswith("|"):
            self._table.append(line)
            return []
        lead = margin_of(line)
        style = ""
        words = ""
        for token in _PARSER.parse(line.lstrip(" ")):
            match token.type:
                case "fence":
                    self._fence = token.markup
                    language = "".join(token.info.split()[:1])
                    coloured = language and not self._style
                    self._syntax = Syntax("", language, theme="ansi_dark") if coloured else None
                    return []
                case "hr":
                    return [Text("─" * min(self._console.width, 40), "dim")]
                case "heading_open":
                    style = "bold underline"
                case "list_item_open":
                    lead += f"{token.info}{token.markup} " if token.info else "• "
                case "blockquote_open":
                    lead += "▌ "
                case "inline":
                    words = token.content
        return self._wrapped(Text(lead), _inline(words, style))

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
        lines = self._table
        self._table = []
        rows: list[list[Text]] = []
        for token in _PARSER.parse("\n".join(line.lstrip() for line in lines)):
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "inline" and rows:
                rows[-1].append(_inline(token.content))
        # The parser would drop the cells that a row has beyond the head's.
        bars = [line.replace("\\|", "").strip().strip("|").count("|") for line in lines]
        if len(rows) != len(lines) - 1 or not rows or max(bars) >= len(rows[0]):
            return [Text(line, self._style) for line in lines]
        from rich import box
        from rich.table import Table

        head, *body = rows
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
    text = Text(style=style)
    opened: list[int | None] = []  # where each open emphasis starts, or None if its mark is literal
    for token in _PARSER.parseInline(line)[0].children or ():
        if token.nesting == 0:
            text.append(token.content, "cyan" if token.type == "code_inline" else None)
        elif token.nesting == 1:
            # In talk of code, `__init__.py` and `2*3*4` mean what they say.
            follows_word = text.plain[-1:].isascii() and text.plain[-1:].isalnum()
            is_literal = "_" in token.markup or follows_word
            opened.append(None if is_literal else len(text))
            if is_literal:
                text.append(token.markup)
        else:
            start = opened.pop()
            if start is None:
                text.append(token.markup)
            else:
                text.stylize(_STYLES[token.tag], start)
    return text
