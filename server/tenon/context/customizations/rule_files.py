"""When a rule file applies, and which files it imports."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tenon.context.customizations.discovery import CustomizationFile
from tenon.context.mentions import find_mentions
from tenon.core.errors import ToolError
from tenon.workspace.search.patterns import NamePattern

DEEPEST_IMPORT = 5
_CODE = re.compile(r"^[ \t]*(```|~~~).*?^[ \t]*\1|`[^`\n]*`|<!--.*?-->", re.MULTILINE | re.DOTALL)
_EVERYTHING = ("*", "**", "**/*")


@dataclass(frozen=True)
class RuleScope:
    opening: str = ""  # what the model is told from the start
    globs: tuple[str, ...] = ()  # the body follows once the task touches a file that these match

    def matches(self, name: str) -> bool:
        try:
            return any(NamePattern(glob, "").matches(name) for glob in self.globs)
        except ToolError:
            return False


def scope_of(file: CustomizationFile) -> RuleScope:
    globs = tuple(glob for key in ("globs", "paths", "applyTo") for glob in file.items(key))
    if file.text("alwaysApply").lower() == "true" or any(glob in _EVERYTHING for glob in globs):
        return RuleScope(file.body)
    if globs:
        return RuleScope(globs=globs)
    is_optional = "alwaysApply" in file.fields or (
        file.path.name.endswith(".instructions.md") and file.fields
    )
    if not is_optional:
        return RuleScope(file.body)
    return RuleScope(
        f"Read this file when it applies: {about}" if (about := file.text("description")) else ""
    )


def imports_of(file: CustomizationFile, text: str, root: Path | None = None) -> list[Path]:
    """The files that it names with `@path`, outside code and comments. It blocks."""
    found = []
    for mention in find_mentions(_CODE.sub("", text))[:200]:
        paths = (
            Path(os.path.normpath(folder / os.path.expanduser(reading.name)))
            for reading in mention.readings
            for folder in (file.path.parent, root or file.base or file.path.parent)
        )
        found += [path for path in paths if os.path.isfile(path)][:1]
    return found
