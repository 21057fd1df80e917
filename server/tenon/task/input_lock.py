"""The lock that lets a task's messages, changes of mode and undos in one at a time, in order."""

import asyncio


class InputLock:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._users = 0

    @property
    def is_wanted(self) -> bool:
        """Whether anybody holds the lock or waits for it. Between two holders, it is not `locked`."""
        return self._users > 0

    async def __aenter__(self) -> None:
        self._users += 1
        try:
            await self._lock.acquire()
        except BaseException:
            self._users -= 1
            raise

    async def __aexit__(self, *error: object) -> None:
        self._users -= 1
        self._lock.release()
