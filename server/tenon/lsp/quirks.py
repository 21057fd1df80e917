"""Where an editor departs from what LSP lets a server expect."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quirks:
    cr_is_text: bool = False  # A lone CR ends no line, and the CR of an inserted CRLF stays in the line.
    checks_versions: bool = False  # It checks an edit's version, though it does not announce that.
    lowest_checked_version: int = 0  # It applies an edit for a lower version without a check.
    right_aligns_diagnostics: bool = False  # The lines of a message are drawn flush right.
    menu_takes_late_items: bool = False  # Its completion menu opens before every server has answered.


_BY_NAME = {
    # Every buffer opens with version 0, and its next is well above 1.
    "Neovim": Quirks(cr_is_text=True, checks_versions=True, lowest_checked_version=1),
    "helix": Quirks(right_aligns_diagnostics=True, menu_takes_late_items=True),
}


def quirks_of(editor_name: str) -> Quirks:
    return _BY_NAME.get(editor_name, Quirks())
