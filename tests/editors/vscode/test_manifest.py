import json
import re

from support.code_server import EXTENSION

MANIFEST = json.loads((EXTENSION / "package.json").read_text(encoding="utf-8"))


def test_the_manual_names_every_command():
    manual = (EXTENSION.parents[1] / "docs/vscode.md").read_text(encoding="utf-8")
    commands = {one["command"] for one in MANIFEST["contributes"]["commands"]}
    assert set(re.findall(r"`(tenon\.[\w.]+)`", manual)) == commands | {"tenon.chat.focus", "tenon.path"}


def test_no_setting_counts_in_an_untrusted_workspace():
    settings = {name for group in MANIFEST["contributes"]["configuration"] for name in group["properties"]}
    assert set(MANIFEST["capabilities"]["untrustedWorkspaces"]["restrictedConfigurations"]) == settings
