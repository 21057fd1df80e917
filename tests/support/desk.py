"""Buffers that a test types in, and whose next edits it accepts, with no server."""

from tenon.suggest.next_edit.repeats import edits_by, rules_in
from tenon.text.recent_edits import Jump, RecentEdit, RecentEdits


class Desk:
    def __init__(self, texts):
        self.lines = {name: text.splitlines(keepends=True) for name, text in texts.items()}
        self.recent = RecentEdits()
        self.first = next(iter(texts))
        self.cursor = 0

    def text(self, name):
        return "".join(self.lines[name])

    def put(self, edit, **options):
        self.lines[edit.buffer][edit.line : edit.line + len(edit.old)] = edit.new
        self.recent.note([edit], **options)

    def type(self, old, new, name=None):
        """Type key by key, in the first line that holds the text."""
        name = name or self.first
        lines = self.lines[name]
        self.cursor = next(number for number, line in enumerate(lines) if old in line)
        before, _, after = lines[self.cursor].partition(old)
        for size in range(len(new) + 1):
            self.put(RecentEdit(name, self.cursor, (lines[self.cursor],), (before + new[:size] + after,)))

    def offer(self):
        for rule in rules_in(self.recent.edits, self.lines.get):
            for edit in edits_by(rule, list(self.lines), self.cursor, self.lines.get):
                return edit
        return None

    def accept_all(self):
        """Accept offers until there is none with a text, and return the first new line of each."""
        taken = []
        while (offer := self.offer()) and not isinstance(offer, Jump):
            self.put(offer)
            self.cursor = offer.line
            taken.append(offer.new[0].strip())
            assert len(taken) < 20
        return taken
