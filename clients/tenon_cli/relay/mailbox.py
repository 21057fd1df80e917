"""A queue between threads that is bounded in bytes, since one message may hold a whole file."""

import threading
from collections import deque
from typing import Generic, TypeVar

_CAPACITY = 16 * 2**20  # bytes
_ITEM_OVERHEAD = 128  # bytes

Item = TypeVar("Item")


class Mailbox(Generic[Item]):
    def __init__(self) -> None:
        self._items: deque[tuple[Item, int]] = deque()
        self._size = 0
        self._changed = threading.Condition()

    def wait_for_room(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._size < _CAPACITY)

    def put(self, item: Item, size: int = 0) -> None:
        """Add an item at once. A sender that can afford to wait calls `wait_for_room` first."""
        with self._changed:
            self._items.append((item, size + _ITEM_OVERHEAD))
            self._size += size + _ITEM_OVERHEAD
            self._changed.notify_all()

    def take(self) -> Item:
        with self._changed:
            self._changed.wait_for(lambda: self._items)
            item, size = self._items.popleft()
            self._size -= size
            self._changed.notify_all()
            return item
