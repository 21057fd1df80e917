"""When a rule file applies, and which files it imports."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from tenon.context.customizations.discovery import SINGLE_RULE_FILES, CustomizationFile, find
from tenon.context.mentions import Mention, find_mentions
from tenon.core.errors import ToolError
from tenon.workspace.bounds import Bounds
from tenon.workspace.search.patterns import NamePattern

DEEPEST_IMPORT = 5
_MOST_IMPORTS = 200  # in one file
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
    is_copilot_file = file.path.name.endswith(".instructions.md") and bool(file.fields)
    is_optional = "alwaysApply" in file.fields or is_copilot_file
    if not is_optional:
        return RuleScope(file.body)
    description = file.text("description")
    return RuleScope(f"Read this file when it applies: {description}" if description else "")


def main_rule_file(bounds: Bounds) -> CustomizationFile:
    """Return the project's nearest file of rules that always apply, or else an AGENTS.md to create.

    A file in a folder of rules has a subject of its own. This reads the disk, so call it in a thread.
    """
    for file in find("rule", bounds):
        is_single = file.base and file.path.relative_to(file.base).as_posix() in SINGLE_RULE_FILES
        if is_single and not file.problem and scope_of(file) == RuleScope(file.body):
            return file
    root = bounds.folders[0]
    return CustomizationFile(root / "AGENTS.md", "AGENTS", root)


def imports_of(file: CustomizationFile, text: str, root: Path | None = None) -> list[Path]:
    """Return the files that the text names with `@path`, outside code and comments.

    This reads the disk, so call it in a thread.
    """
    folders = (file.path.parent, root or file.base or file.path.parent)
    mentions = find_mentions(_CODE.sub("", text))[:_MOST_IMPORTS]
    paths = [_mentioned_file(mention, folders) for mention in mentions]
    return [path for path in paths if path]


def _mentioned_file(mention: Mention, folders: tuple[Path, ...]) -> Path | None:
    for candidate in mention.candidates:
        for folder in folders:
            path = Path(os.path.normpath(folder / os.path.expanduser(candidate.name)))
            if os.path.isfile(path):
                return path
    return None
