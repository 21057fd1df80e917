"""Runs the tests or the demo on a Windows Python, under Wine on Linux. The usual CI does not run this.

    python scripts/wine.py path/to/git.exe test tests/lsp -k typing
    python scripts/wine.py path/to/git.exe demo

It needs `wine`, `x86_64-w64-mingw32-gcc`, `micromamba` and `uv` on PATH, and a git built for Windows. The
first run installs Python and Tenon's libraries into `.wine/`. Delete that folder to start afresh.

Wine is not Windows. `wine_gaps/` holds what makes up for the difference, so that no test has to.
"""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
GAPS = ROOT / "scripts/wine_gaps"
PYTHON_VERSION = "3.11"
PROGRAMS = ("wine", "wineserver", "x86_64-w64-mingw32-gcc", "micromamba", "uv")


class Wine:
    """A Wine prefix and a Windows Python, both in one folder."""

    def __init__(self, folder: Path, git: Path) -> None:
        self.prefix = folder / "prefix"
        self.python_folder = folder / "python"
        self.marker = folder / "installed"
        path = [self.python_folder / name for name in ("", "Library/bin", "Scripts")] + [git.parent]
        self.variables = os.environ | {
            "WINEPREFIX": str(self.prefix),
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "mountmgr.sys=d",  # This driver makes every `stat` more than twice as slow.
            "WINEPATH": ";".join(map(windows_path, path)),
            "PYTHONPATH": windows_path(GAPS),
            "CI": "false",  # A test whose program is missing skips, as in the GitHub workflow.
        }

    def run(self, *command: str) -> int:
        """Run a Windows program and show its output. Its streams are pipes, since Wine's files fail it."""
        with subprocess.Popen(
            ["wine", *command],
            cwd=ROOT,
            env=self.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process:
            assert process.stdin and process.stdout
            process.stdin.close()
            for line in process.stdout:
                sys.stdout.buffer.write(line)
                sys.stdout.flush()
        return process.returncode

    def python(self, *arguments: str) -> int:
        return self.run(str(self.python_folder / "python.exe"), *arguments)

    def set_up(self) -> None:
        """Install whatever is missing. A change of `pyproject.toml` installs the libraries again."""
        project = (ROOT / "pyproject.toml").read_bytes()
        if self.marker.exists() and self.marker.read_bytes() == project:
            return
        self.prefix.mkdir(parents=True, exist_ok=True)
        if self.run("winecfg", "-v", "win10"):
            sys.exit("Wine could not make its prefix. Its output is above.")
        if not (self.python_folder / "python.exe").exists():
            self._install_python()
        library = self.prefix / "drive_c/windows/system32/bcryptprimitives.dll"
        if not library.exists():
            source = GAPS / "bcryptprimitives.c"
            subprocess.run(["x86_64-w64-mingw32-gcc", "-shared", "-o", library, source], check=True)
        self._install_libraries()
        # Only a pip that runs on Windows makes `tenon.exe`.
        if self.python(
            "-m", "pip", "install", "-q", "--no-index", "--no-deps", "--no-build-isolation", "-e."
        ):
            sys.exit("pip could not install Tenon. Its output is above.")
        # Otherwise the first test would spend its time limit on compiling.
        self.python("-m", "compileall", "-qq", str(self.python_folder / "Lib/site-packages/anthropic"))
        self.marker.write_bytes(project)

    def _install_python(self) -> None:
        shutil.rmtree(self.python_folder, ignore_errors=True)  # micromamba refuses a half-made folder.
        command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(self.python_folder)]
        command += ["--platform", "win-64", "--override-channels", "--channel", "conda-forge"]
        command += [f"python={PYTHON_VERSION}"]
        subprocess.run(command, env=os.environ | {"CONDA_OVERRIDE_WIN": "10"}, check=True)

    def _install_libraries(self) -> None:
        target = self.python_folder / "Lib/site-packages"
        command = ["uv", "pip", "install", "--quiet", "--target", str(target), "--python", sys.executable]
        command += ["--python-platform", "x86_64-pc-windows-msvc", "--python-version", PYTHON_VERSION]
        command += ["--requirements", "pyproject.toml", "--extra", "dev", "pip", "hatchling", "editables"]
        subprocess.run(command, cwd=ROOT, check=True)
        for program in (target / "bin").glob("*.exe"):
            shutil.copy(program, self.python_folder / "Scripts")

    def stop(self) -> None:
        """End every process of this prefix."""
        subprocess.run(["wineserver", "--kill"], env=self.variables)


def windows_path(path: Path) -> str:
    return "Z:" + str(path).replace("/", "\\")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--folder", type=Path, default=ROOT / ".wine", help="where to install")
    parser.add_argument("git", type=Path, help="the path of git.exe")
    parser.add_argument("action", choices=["test", "demo"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="for pytest or the demo")
    options = parser.parse_args()
    if options.git.name != "git.exe" or not options.git.is_file():
        parser.error(f"{options.git} is not a git.exe. Give the path of a git that was built for Windows.")
    missing = [program for program in PROGRAMS if not shutil.which(program)]
    if missing:
        parser.error(f"Install these programs first: {', '.join(missing)}.")
    wine = Wine(options.folder.resolve(), options.git.resolve())
    try:
        wine.set_up()
        if options.action == "demo":
            return wine.run("tenon.exe", "demo", *options.arguments)
        return wine.python("-m", "pytest", "-p", "wine_skips", "--timeout=600", *options.arguments)
    except subprocess.CalledProcessError as error:
        sys.exit(f"{error.cmd[0]} failed. Its output is above.")
    finally:
        wine.stop()


if __name__ == "__main__":
    sys.exit(main())
