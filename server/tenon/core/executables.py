"""Keeps a project's own `git.exe` or `npx.cmd` from running in place of the user's on Windows.

Windows looks for a program in the current folder first, unless a variable tells it not to.
"""

import os
import shutil
import sys
from collections.abc import Mapping

_VARIABLE = "NODEFAULTCURRENTDIRECTORYINEXEPATH"
_SET_BY_TENON = "tenon"  # Any value has the same effect, so this one tells Tenon's from the user's.

# The variables that Tenon and its language servers run with.
SAFE_SEARCH = {_VARIABLE: _SET_BY_TENON} if sys.platform == "win32" else {}


def with_users_search(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables without Tenon's, which would break a build that calls a bare `build.bat`."""
    return {name: value for name, value in variables.items() if (name, value) != (_VARIABLE, _SET_BY_TENON)}


def find_executable(name: str, path: str | None) -> str | None:
    """Return what `shutil.which` finds, but never a program that is only in the current folder."""
    if sys.platform != "win32":
        return shutil.which(name, path=path)
    # Python 3.11 ignores the variable. It searches the current folder first, unless that is listed.
    found = shutil.which(name, path=f"{path or ''}{os.pathsep}{os.curdir}")
    return found if found and os.path.isabs(found) else None
