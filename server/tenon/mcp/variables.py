"""The variables that an MCP file may hold."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from tenon.core.errors import UsageError

_VARIABLE = re.compile(
    r"\$(?P<bare>[A-Za-z_][A-Za-z0-9_]*)"
    r"|\$\{(?:env:)?(?P<name>input:[^}]*|[A-Za-z_]\w*|/)(?::-(?P<default>(?:\$\{[^{}]*\}|[^}])*))?\}"
)


def expand(text: str, root: Path, environment: Mapping[str, str]) -> str:
    built_in = {
        "workspaceFolder": str(root),
        "workspaceRoot": str(root),
        "workspaceFolderBasename": root.name,
        "userHome": os.path.expanduser("~"),
        "pathSeparator": os.sep,
        "/": os.sep,
    }

    def value_of(found: re.Match[str]) -> str:
        name = found["bare"] or found["name"]
        value = built_in.get(name, environment.get(name))
        if not value and found["default"] is not None:
            return expand(found["default"], root, environment)
        if value is not None:
            return value
        if found["bare"] and not name.isupper():
            return found[0]  # more likely part of a password or a script
        if name.startswith("input:"):
            raise UsageError(
                f"{found[0]} has no value yet: `tenon mcp login` with the server's name asks for it."
            )
        raise UsageError(f"The variable {name} is not set: set it, or write ${{{name}:-default}}.")

    return _VARIABLE.sub(value_of, text)
