"""Where the parts of this installation of Tenon are."""

import os
import shutil
import sys
import sysconfig
from pathlib import Path

from tenon.core.errors import TenonError


def editor_folder(editor: str) -> Path:
    """Return the folder of an editor's plugin, in an installed wheel or in a checkout."""
    package = Path(__file__).resolve().parents[1]
    for folder in (package / editor, package.parents[1] / "editors" / editor):
        if folder.is_dir():
            return folder
    raise TenonError(f"The folder `{editor}` is missing from {package}. Install Tenon again.")


def own_program() -> str:
    """Return the path of this `tenon`. A link is not followed, since it outlasts an upgrade."""
    started_from = os.path.dirname(os.path.abspath(sys.argv[0]))
    beside_python = os.path.join(sysconfig.get_path("scripts"), "tenon")
    return shutil.which("tenon", path=started_from) or beside_python
