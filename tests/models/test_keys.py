import shutil
from pathlib import Path

import pytest

from tenon.config import keys
from tenon.config.key_store import key_file
from tenon.config.keys import ApiKeyResolver
from tenon.config.settings import ServiceSettings
from tenon.core.errors import UsageError

URL = "https://models.example/v1"


def test_a_stored_key_goes_only_to_its_own_service(monkeypatch):
    shutil.copy(Path(__file__).parents[1] / "fixtures/keys-v1.json", key_file())
    assert (
        ApiKeyResolver().find(ServiceSettings(provider="openai", base_url=f"{URL}/")).secret == "stored-key"
    )
    assert (
        ApiKeyResolver().find(ServiceSettings(provider="openai", base_url="https://other.example/v1")).secret
        == ""
    )
    with pytest.raises(UsageError, match=r"tenon setup.*ANTHROPIC_API_KEY"):
        ApiKeyResolver().find(ServiceSettings(base_url=URL))
    monkeypatch.delenv("OPENAI_BASE_URL")
    with pytest.raises(UsageError, match="OPENAI_API_KEY"):
        ApiKeyResolver().find(ServiceSettings(provider="openai"))


@pytest.mark.parametrize(("kept_for", "runs"), [(600, 1), (0, 2)])
def test_a_command_s_key_is_kept_for_a_while(tmp_path, monkeypatch, kept_for, runs):
    monkeypatch.setattr(keys, "COMMAND_KEPT_FOR", kept_for)
    log = tmp_path / "runs"
    finder, service = ApiKeyResolver(), ServiceSettings(api_key_command=f'echo run >> "{log}" && echo key')
    assert [finder.find(service).secret for _ in range(2)] == ["key", "key"]
    assert log.read_text().count("run") == runs
