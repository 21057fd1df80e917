"""The sections of one message's environment details."""

import hashlib
from collections.abc import Mapping


class Sections:
    """Collects the sections of one message, and the digests that say what the model then knows."""

    def __init__(self, sent_digests: Mapping[str, str]) -> None:
        self.texts: list[str] = []
        self.digests: dict[str, str] = {}
        self._sent_digests = sent_digests

    def add(self, heading: str, body: str) -> None:
        if body:
            self.texts.append(f"# {heading}\n{body}")

    def add_if_changed(
        self, heading: str, body: str, *, always_at_first: bool = False, if_empty: str = "(none)"
    ) -> None:
        """Add a section unless the model knows it. One that was never sent counts as known to be empty."""
        digest = hashlib.sha256(body.encode(errors="replace")).hexdigest()[:16] if body else ""
        known_digest = self._sent_digests.get(heading, None if always_at_first else "")
        if digest != known_digest:
            self.digests[heading] = digest
            self.add(heading, body or if_empty)

    def recall(self, key: str) -> str:
        """Return what an earlier message of this context noted in its `digests`."""
        return self._sent_digests.get(key, "")
