"""Describes each file of a patch as the plain call that would do the same, which hooks understand."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tenon.policy.hooks.claude_names import edit_input
from tenon.text.patch import AddFile, DeleteFile, UpdateFile, parse_patch

PLAIN_TOOLS = ("write_to_file", "move_file", "delete_file")  # whose work a patch may do besides editing


@dataclass
class PatchedFile:
    plain_tools: list[str] = field(default_factory=list)
    arguments: dict[str, Any] = field(default_factory=dict)
    edits: list[dict[str, str]] = field(default_factory=list)

    def hook_arguments(self) -> dict[str, Any]:
        return edit_input(self.edits) | self.arguments


def files_of_patch(patch: str, resolve: Callable[[str], Path]) -> dict[Path, PatchedFile]:
    """Return what the patch does to each file. A file that moves is there under both of its names."""
    files: defaultdict[Path, PatchedFile] = defaultdict(PatchedFile)
    for section in parse_patch(patch):
        file = files[resolve(section.path)]
        file.arguments["path"] = section.path
        match section:
            case AddFile():
                file.plain_tools.append("write_to_file")
                file.arguments["content"] = section.content
                file.edits.append({"old_string": "", "new_string": section.content})
            case DeleteFile():
                file.plain_tools.append("delete_file")
            case UpdateFile():
                for chunk in section.chunks:
                    old = "\n".join(chunk.old_lines)
                    file.edits.append({"old_string": old, "new_string": "\n".join(chunk.new_lines)})
                if section.new_path:
                    target = files[resolve(section.new_path)]
                    target.edits += file.edits
                    for end in (file, target):
                        end.plain_tools.append("move_file")
                        end.arguments |= {"path": section.path, "new_path": section.new_path}
    return dict(files)
