"""Makes a git repository of a package's last releases, one commit for each, for the next-edit benchmark."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tenon.workspace.readers.definitions import GRAMMARS

_RELEASES = 30
_STABLE = re.compile(r"\d+(\.\d+)+")
_GENERATED = re.compile(r"(^|/)(dist|build|es|cjs|esm|commonjs|module|browser|node_modules)/|\.min\.js$")


def run(*command: str | Path, cwd: Path) -> str:
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def last_releases(versions: list[str]) -> list[str]:
    stable = filter(_STABLE.fullmatch, versions)
    return sorted(stable, key=lambda version: [int(part) for part in version.split(".")])[-_RELEASES:]


def npm_releases(name: str, scratch: Path) -> Iterator[dict[str, bytes]]:
    versions = last_releases(json.loads(run("npm", "view", name, "versions", "--json", cwd=scratch)))
    specifiers = [f"{name}@{version}" for version in versions]
    for archive_name in run("npm", "pack", "--silent", "--ignore-scripts", *specifiers, cwd=scratch).split():
        with tarfile.open(scratch / archive_name) as archive:
            streams = {member.name.partition("/")[2]: archive.extractfile(member) for member in archive}
            yield {path: stream.read() for path, stream in streams.items() if stream}


def pypi_releases(name: str, scratch: Path) -> Iterator[dict[str, bytes]]:
    pip = [sys.executable, "-m", "pip"]
    options = ["--only-binary=:all:", "--ignore-requires-python"]
    listing = json.loads(run(*pip, "index", "versions", "--json", *options, name, cwd=scratch))
    for version in last_releases(listing["versions"]):
        run(*pip, "download", "--no-deps", *options, "--dest", version, f"{name}=={version}", cwd=scratch)
        with zipfile.ZipFile(next((scratch / version).iterdir())) as archive:
            yield {path: archive.read(path) for path in archive.namelist()}


def commit(repository: Path, files: dict[str, bytes]) -> None:
    """Commit the source files of one release, in place of those of the release before."""
    source = repository / "source"
    shutil.rmtree(source, ignore_errors=True)
    for name, data in files.items():
        path = PurePosixPath(name)
        is_inside = not path.is_absolute() and ".." not in path.parts
        if is_inside and path.suffix in GRAMMARS and not _GENERATED.search(name):
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            (source / path).write_bytes(data)
    author = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
    run("git", "add", "--all", cwd=repository)
    run("git", *author, "commit", "--allow-empty", "--message=Release", cwd=repository)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("registry", choices=["npm", "pypi"])
    parser.add_argument("packages", nargs="+", help="each becomes a folder in the current one")
    options = parser.parse_args()
    releases = npm_releases if options.registry == "npm" else pypi_releases
    for name in options.packages:
        repository = Path(name.rpartition("/")[2])
        repository.mkdir()
        run("git", "init", cwd=repository)
        with tempfile.TemporaryDirectory() as scratch:
            for files in releases(name, Path(scratch)):
                commit(repository, files)


if __name__ == "__main__":
    main()
