"""All parts have one version, and the wheel has what `tenon install vscode` needs."""

import json
import re
import subprocess
import tomllib
from pathlib import Path

from tenon import __version__

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text(encoding="utf-8")


def test_all_parts_have_one_version():
    assert json.loads(read("editors/vscode/package.json"))["version"] == __version__
    assert re.findall(r"RELEASE = '(.+)'", read("editors/nvim/lua/tenon/server/version.lua")) == [__version__]


def test_the_wheel_has_all_of_the_extensions_sources_but_its_checks():
    wheel = tomllib.loads(read("pyproject.toml"))["tool"]["hatch"]["build"]["targets"]["wheel"]
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT / "editors/vscode", text=True)
    entries = {name.partition("/")[0] for name in tracked.splitlines()}
    left_out = {name for name in entries if f"editors/vscode/{name}" not in wheel["only-include"]}
    assert left_out == {".prettierignore", "eslint.config.mjs", "test"}
