"""Builds a release into a folder: the VS Code extension, and the wheel and source archive that hold it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tenon import __version__
from tenon.core.errors import TenonError
from tenon_cli.install.extension_build import BUILT_VSIX, build_extension

ROOT = Path(__file__).resolve().parents[1]


def build_release(output: Path) -> None:
    # A built extension that stayed in the checkout would go stale, and end up in a later `pip install .`.
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch)
        copy_tracked_files(copy)
        sources = copy / "editors" / "vscode"
        vsix = sources / BUILT_VSIX
        vsix.parent.mkdir()
        build_extension(sources, vsix)
        subprocess.run([sys.executable, "-m", "build", "--quiet", "--outdir", output, copy], check=True)
        shutil.copyfile(vsix, output / f"tenon-{__version__}.vsix")


def copy_tracked_files(target: Path) -> None:
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    for name in os.fsdecode(listing).split("\0"):
        if (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, target / name)


if __name__ == "__main__":
    try:
        build_release(Path(sys.argv[1]))
    except (TenonError, subprocess.CalledProcessError) as error:
        sys.exit(f"Error: {error}")
