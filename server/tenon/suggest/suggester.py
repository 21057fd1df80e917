"""The API through which a front end gets inline suggestions and next edits for one editor."""

from tenon.suggest.folder_state import FolderStates
from tenon.suggest.host import OpenBuffer, SuggestionHost
from tenon.suggest.inline import InlineSuggestions, SelectedItem, Trigger
from tenon.suggest.next_edit.predictor import NextEditPredictor
from tenon.text.recent_edits import RecentEdit

__all__ = ["SelectedItem", "Suggester"]


class Suggester:
    def __init__(self, host: SuggestionHost) -> None:
        self._folders = FolderStates(host, on_change=self._cancel_requests)
        self._inline = InlineSuggestions(host, self._folders)
        self._next_edits = NextEditPredictor(host, self._folders)

    async def complete(
        self, buffer: OpenBuffer, cursor: int | SelectedItem, trigger: Trigger, timeout: float | None = None
    ) -> str | None:
        """Return the text to insert at an offset, or after an item. It is empty if there is none just now.

        None means that suggestions are off here. A request outlives its timeout, and its result is cached.
        """
        return await self._inline.complete(buffer, cursor, trigger, timeout)

    async def next_edits(
        self, buffer: OpenBuffer, line: int, *, explicit: bool, timeout: float | None = None
    ) -> list[RecentEdit]:
        """Return the edits that are likely to come next, best first. With a timeout of 0, no model is asked.

        `explicit` says that the user asked, which works even where suggestions are off.
        """
        return await self._next_edits.predict(buffer, line, explicit=explicit, timeout=timeout)

    def dismiss(self, edit_id: str) -> None:
        """Never offer this next edit again."""
        self._next_edits.dismiss(edit_id)

    def buffer_changed(self, buffer: OpenBuffer) -> None:
        self._inline.cancel_if_outdated(buffer)
        self._next_edits.cancel()

    def reconnect(self) -> None:
        """Make the next suggestion look for its key afresh."""
        self._cancel_requests()
        self._folders.forget()

    async def close(self) -> None:
        self._cancel_requests()
        await self._folders.close()

    def _cancel_requests(self) -> None:
        self._inline.cancel()
        self._next_edits.cancel()
