"""Builds the VS Code extension from its sources, for a release or for an installation that lacks it."""

import shutil
import tempfile
from pathlib import Path

from tenon.core.errors import TenonError
from tenon_cli.install.programs import run_program

# Where a release keeps the built extension, from the folder of its sources.
BUILT_VSIX = Path("built", "tenon.vsix")
_OLDEST_NODE = 20
_GET_NODE = f"Install Node.js {_OLDEST_NODE} or newer with npm, or install Tenon from a release's wheel."
_TRY_AGAIN = "Correct that and try again, or install Tenon from a release's wheel."


def build_extension(sources: Path, vsix: Path) -> None:
    """Build in a temporary copy, since the sources may be read-only or in use by another build."""
    npm = _find_npm()
    with tempfile.TemporaryDirectory(prefix="tenon-", ignore_cleanup_errors=True) as scratch:
        copy = Path(scratch, "vscode")
        shutil.copytree(sources, copy, ignore=shutil.ignore_patterns("node_modules", "dist", "*.vsix"))
        # With --omit=dev, npm would still look up all the packages that only the checks need.
        run_program(npm, "pkg", "delete", "devDependencies", folder=copy, advice=_TRY_AGAIN)
        options = ("--ignore-scripts", "--no-audit", "--no-fund")
        run_program(npm, "install", *options, folder=copy, advice=_TRY_AGAIN)
        run_program(npm, "run", "package", folder=copy, advice=_TRY_AGAIN)
        shutil.copyfile(copy / "tenon.vsix", vsix)


def _find_npm() -> str:
    node = _require("node")
    version = run_program(node, "--version", advice=_GET_NODE)
    major = version.removeprefix("v").partition(".")[0]
    if major.isdigit() and int(major) < _OLDEST_NODE:
        raise TenonError(f"Node.js {version} is too old to build the extension. {_GET_NODE}")
    return _require("npm")


def _require(name: str) -> str:
    program = shutil.which(name)
    if program is None:
        raise TenonError(f"Building the extension needs `{name}`, which is not on PATH. {_GET_NODE}")
    return program
