import shutil
from pathlib import Path

import pytest

from tenon.agent.trust_prompt import TrustPrompt
from tenon.config.directories import project_dir
from tenon.config.settings import load_settings
from tenon.core.errors import UsageError

FIXTURES = Path(__file__).parents[1] / "fixtures"


def test_flags_beat_the_editor_the_project_and_the_user(project):
    def model(*layers):
        return load_settings(project.root, *layers)[0].model

    project.configure(model="user")
    assert model() == "user"
    project.write(".tenon/config.toml", 'model = "project"')
    TrustPrompt(project.root).accept()
    assert model() == "project"
    assert model({"model": "editor"}, {"model": None}) == "editor"
    assert model({"model": "editor"}, {"model": "flag"}) == "flag"


def test_command_rules_add_up(project):
    project.configure(deny_commands=["rm"], auto_approve=["read", "edit"])
    settings, _ = load_settings(project.root, {"deny_commands": ["git push"], "auto_approve": []})
    assert (settings.deny_commands, settings.auto_approve) == (("rm", "git push"), ())


def test_another_provider_does_not_inherit_the_model_or_the_key(project):
    project.configure(model="one", api_key_env="KEY", max_steps=5)
    settings, _ = load_settings(project.root, flags={"provider": "replay"})
    assert (settings.model, settings.api_key_env, settings.max_steps) == ("", "", 5)


def test_a_projects_settings_count_only_as_they_were_trusted(project):
    project.write(".tenon/config.toml", "max_steps = 1")
    assert load_settings(project.root)[0].max_steps is None
    TrustPrompt(project.root).accept()
    project.write(".tenon/config.toml", "max_steps = 2")
    settings, (warning,) = load_settings(project.root)
    assert settings.max_steps is None and "tenon trust" in warning


def test_version_1_settings_and_trust_are_read(project):
    project.write(".tenon/config.toml", (FIXTURES / "config-v1.toml").read_text())
    project_dir(project.root).mkdir(parents=True)
    shutil.copy(FIXTURES / "trust-v1.json", project_dir(project.root) / "trust.json")
    settings, warnings = load_settings(project.root)
    assert (settings.tool_format, settings.allow_commands, warnings) == ("xml", ("git status",), [])


def test_a_setting_below_a_table_is_reported_as_misplaced(project):
    project.configure(suggest={"enabled": True, "sandbox": True})
    (warning,) = load_settings(project.root)[1]
    assert warning.startswith("Ignored `sandbox` under [suggest]")
    assert warning.endswith("Move it above the first table.")


def test_an_unknown_key_is_reported_with_the_nearest(project):
    project.configure(tool_fromat="xml")
    assert "`tool_format`" in load_settings(project.root)[1][0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_notepad_is_read(project, encoding):
    (project.home / "config.toml").write_bytes('model = "模型"\r\n'.encode(encoding))
    assert load_settings(project.root)[0].model == "模型"


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("\nmodel = oops", "line 2"),
        ('tool_format = "json"', "'native' or 'xml'"),
        ('auto_approve = "edit"', "a list"),
        ('base_url = "localhost"', "http://"),
        ("max_steps = 0", "max_steps"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(project, text, hint):
    (project.home / "config.toml").write_text(text)
    with pytest.raises(UsageError) as raised:
        load_settings(project.root)
    assert "config.toml" in str(raised.value) and hint in str(raised.value)


def test_a_key_in_the_settings_points_to_setup_and_is_not_repeated(project):
    project.configure(api_key="sk-secret")
    (warning,) = load_settings(project.root)[1]
    assert "tenon setup" in warning and "sk-secret" not in warning


def test_a_relative_model_file_starts_at_the_project(project):
    path = project.write("models/a.gguf", "GGUF")
    project.configure(provider="local", model="models/a.gguf", suggest={"model": "./models/a.gguf"})
    settings, _ = load_settings(project.root)
    assert settings.model == settings.suggest.model == str(path)
    assert load_settings(project.root, {"model": "owner/repo"})[0].model == "owner/repo"


@pytest.mark.parametrize("changed", ['deny_commands = ["rm"]\nmax_steps = 5\n', "not toml"])
def test_a_projects_denials_hold_when_its_settings_change(project, changed):
    project.write(".tenon/config.toml", 'deny_commands = ["touch"]\n')
    TrustPrompt(project.root).accept()
    project.write(".tenon/config.toml", changed)
    settings, (warning,) = load_settings(project.root)
    assert settings.deny_commands == (("touch", "rm") if "rm" in changed else ("touch",))
    assert settings.max_steps is None and "deny_commands hold" in warning
