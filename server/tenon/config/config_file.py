"""Changing the user's config.toml, and leaving the rest of it as they wrote it."""

import tomlkit
from tomlkit.exceptions import TOMLKitError

from tenon.config.settings import user_config
from tenon.config.store import read_text, write_private
from tenon.core.errors import UsageError


class ConfigFile:
    def __init__(self) -> None:
        self.path = user_config()
        try:
            self._document = tomlkit.parse(read_text(self.path) if self.path.exists() else "")
        except TOMLKitError as error:
            raise UsageError(f"{self.path} is not valid TOML: {error}. Fix it and try again.") from None

    def get(self, key: str) -> str:
        return str(self._document.get(key, ""))

    def set(self, key: str, value: str) -> None:
        if value or key in self._document:
            self._document[key] = value

    def add(self, key: str, value: str) -> bool:
        """Add the value to a list. Return False if it is there already."""
        listed = self._document.setdefault(key, [])
        if not isinstance(listed, list):
            raise UsageError(f"In {self.path}, `{key}` must be a list. Fix it and try again.")
        if value in listed:
            return False
        listed.append(value)
        return True

    def comment_out(self, key: str) -> None:
        self._document.add(tomlkit.comment(f"{key} = {tomlkit.string(self.get(key)).as_string()}"))
        self._document.remove(key)

    def save(self) -> None:
        write_private(self.path, self._document.as_string(), keep_mode=True)
