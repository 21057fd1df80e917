"""What suggestions need to know of a workspace folder, read again only when its files change."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from tenon.config.directories import project_dir, project_folders
from tenon.config.key_store import key_file
from tenon.config.settings import Layer, Settings, user_config
from tenon.config.trust import PROJECT_CONFIG
from tenon.suggest.service import choose_service
from tenon.workspace.bounds import IGNORE_FILES, Bounds


class SuggestFolderConfig:
    def __init__(
        self, root: Path, others: Sequence[Path], editor_settings: Layer, load: Callable[[], Settings]
    ) -> None:
        self._given = (list(others), editor_settings)
        watched = [key_file(), user_config(), root / PROJECT_CONFIG, project_dir(root) / "trust.json"]
        for workspace_folder in (root, *others):
            for folder in project_folders(workspace_folder):
                watched += [folder / name for name in IGNORE_FILES]
        self._watched = list(map(str, watched))
        self._stamps = list(map(_stamp, self._watched))  # before reading, so that no change is missed
        settings = load()
        self.root = root
        self.enabled = settings.suggest.enabled
        self.model_predicts_edits = settings.suggest.next_edit
        self.choice = choose_service(settings)
        self._keys_stamp = self._stamps[0]
        self.bounds = Bounds(root, others)

    def is_current(self, others: Sequence[Path], editor_settings: Layer) -> bool:
        return (others, editor_settings) == self._given and list(map(_stamp, self._watched)) == self._stamps

    def has_same_service(self, other: "SuggestFolderConfig") -> bool:
        """Return whether both choose the same service, with the same stored keys."""
        return self.choice == other.choice and self._keys_stamp == other._keys_stamp

    def label(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix() if path.is_relative_to(self.root) else path.name


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
