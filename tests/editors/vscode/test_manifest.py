import json
import re
from typing import get_args

from pydantic.alias_generators import to_camel

from support.code_server import EXTENSION
from tenon.config.providers import PRESETS, PROVIDERS
from tenon.config.settings import ProviderName, ServiceSettings
from tenon.core.approvals import Effect

MANIFEST = json.loads((EXTENSION / "package.json").read_text(encoding="utf-8"))


def test_the_manual_names_every_command():
    manual = (EXTENSION.parents[1] / "docs/reference/editors.md").read_text(encoding="utf-8")
    commands = {one["command"] for one in MANIFEST["contributes"]["commands"]}
    assert set(re.findall(r"`(tenon\.[\w.]+)`", manual)) == commands | {"tenon.chat.focus", "tenon.path"}


def test_no_setting_counts_in_an_untrusted_workspace():
    settings = {name for group in MANIFEST["contributes"]["configuration"] for name in group["properties"]}
    assert set(MANIFEST["capabilities"]["untrustedWorkspaces"]["restrictedConfigurations"]) == settings


def test_every_provider_and_each_of_its_settings_is_offered():
    settings = {
        name: one
        for group in MANIFEST["contributes"]["configuration"]
        for name, one in group["properties"].items()
    }
    assert {f"tenon.{to_camel(name)}" for name in ServiceSettings.model_fields} < settings.keys()
    assert set(settings["tenon.autoApprove"]["items"]["enum"]) == set(get_args(Effect))
    assert set(get_args(ProviderName)) == {*PROVIDERS, *PRESETS}
    for name in ("tenon.provider", "tenon.suggest.provider"):
        assert set(settings[name]["enum"]) == {"", *PROVIDERS, *PRESETS}
