"""What `/context` reports: what is in force, and what fills a task's window."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ContextRow:
    """A file, a hook or a rule. A row that is only a sentence has nothing but its `detail`."""

    name: str = ""
    source: str = ""
    tokens: int | None = None
    detail: str = ""

    def as_text(self) -> str:
        if self.tokens is not None:
            details = ", ".join(filter(None, [f"{self.tokens:,} tokens", self.detail]))
            return f"{self.name}  {self.source}  {details}".strip()
        return f"{self.name}  ({self.source})" if self.source else self.detail


@dataclass(frozen=True)
class ContextSection:
    title: str
    rows: tuple[ContextRow, ...]


@dataclass(frozen=True)
class ContextPart:
    name: str
    tokens: int


@dataclass(frozen=True)
class ContextReport:
    """All of its text is printable."""

    sections: tuple[ContextSection, ...]
    window: int  # tokens
    used: int = 0  # 0 without a task
    parts: tuple[ContextPart, ...] = ()  # of `used`, largest first
    note: str = "Token counts are estimates, on the high side."

    def as_text(self) -> str:
        paragraphs = []
        for section in self.sections:
            rows = [row.as_text() for row in section.rows]
            paragraphs.append("\n  ".join([section.title, *rows]))
        paragraphs.append(self.note)
        if self.parts:
            heading = f"This task holds about {self.used:,} tokens of a window of {self.window:,}"
            rows = [f"{part.tokens:>9,}  {part.name}" for part in self.parts]
            paragraphs.append("\n".join([heading, *rows]))
        return "\n\n".join(paragraphs)
