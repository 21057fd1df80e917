"""What a front end shows before the user trusts a folder's own settings, MCP servers and hooks."""

from dataclasses import dataclass

QUOTED = "  | "  # This starts a line that quotes a file, and that nothing may reword.


@dataclass(frozen=True)
class TrustSection:
    """What one file would run or change. All of it is printable text."""

    heading: str
    lines: tuple[str, ...]

    @property
    def text(self) -> str:
        quoted = [QUOTED + line.replace("\n", f"\n{QUOTED}  ") for line in self.lines]
        return "\n".join([f"{self.heading}:", *quoted])


@dataclass(frozen=True)
class TrustCard:
    """The files that are skipped because they are new or have changed."""

    digest: str  # It stands for exactly this content, and goes back with the user's answer.
    summary: str
    sections: tuple[TrustSection, ...]


@dataclass(frozen=True)
class TrustResult:
    trusted: bool
    message: str
    untrusted: TrustCard | None = None  # what to show instead, if the files have changed meanwhile
