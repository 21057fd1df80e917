import json
import os
import shutil
import threading
from pathlib import Path

import keyring.backends.fail
import keyring.backends.null
import pytest

from support import call
from support.keychain import FakeKeychain
from tenon.config import key_store
from tenon.config.key_store import key_file
from tenon.config.keys import ApiKeyResolver, store_key
from tenon.config.settings import ServiceSettings
from tenon.core.errors import UsageError

TESTS = Path(__file__).parents[1]
SERVICE = ServiceSettings(provider="openai", base_url="https://models.example/v1")
OTHER = ServiceSettings(provider="openai", base_url="https://other.example/v1")


@pytest.fixture(autouse=True)
def keychain(tmp_path, monkeypatch):
    backend = FakeKeychain()
    monkeypatch.setenv("FAKE_KEYCHAIN", str(tmp_path / "keychain.json"))
    monkeypatch.setattr("keyring.core._keyring_backend", backend)
    monkeypatch.setattr(key_store, "_fetched", {})
    return backend


def test_setup_moves_a_key_from_the_file_to_the_keychain(project, service, keychain, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "support.keychain.FakeKeychain")
    monkeypatch.setenv("PYTHONPATH", str(TESTS), prepend=os.pathsep)
    key_file().write_text(json.dumps({"version": 1, "keys": {f"anthropic {service.url}": service.key}}))
    service.script("OK", "Hello.")
    done = project.tenon("setup", input="\n\n\n\n")
    assert "The key is in the system's keychain." in done.stdout, done.stderr
    assert list(keychain.entries().values()) == [service.key]
    assert service.key not in key_file().read_text()
    assert "Hello." in project.tenon("run", "Hi.").stdout


@pytest.mark.parametrize("fault", ["none", "turned off", "locked", "silent"])
def test_the_file_takes_a_key_that_the_keychain_does_not(keychain, monkeypatch, fault):
    assert store_key(SERVICE, "older")
    keychain.is_locked = True
    backends = {"none": keyring.backends.fail.Keyring(), "turned off": keyring.backends.null.Keyring()}
    monkeypatch.setattr("keyring.core._keyring_backend", backends.get(fault, keychain))
    answered = threading.Event()
    if fault == "silent":
        monkeypatch.setattr("tenon.config.keychain.TIMEOUT", 0.01)
        monkeypatch.setattr(keychain, "set_password", lambda *_: answered.wait())
    assert not store_key(SERVICE, "newer")
    answered.set()
    assert ApiKeyResolver().find(SERVICE).secret == "newer"


def test_the_keychain_is_read_only_for_its_own_key_and_once_until_that_changes(keychain):
    store_key(SERVICE, "first")
    keychain.reads = 0
    assert ApiKeyResolver().find(OTHER).secret == ""
    assert not ApiKeyResolver().is_missing(SERVICE)
    assert keychain.reads == 0
    assert [ApiKeyResolver().find(SERVICE).secret for _ in range(2)] == ["first", "first"]
    assert keychain.reads == 1
    store_key(SERVICE, "second")
    assert ApiKeyResolver().find(SERVICE).secret == "second"


def test_a_locked_keychain_is_named_unless_the_variable_holds_the_same_key(keychain, monkeypatch):
    store_key(SERVICE, "stored")
    keychain.is_locked = True
    monkeypatch.setenv("OPENAI_API_KEY", "another-account")
    with pytest.raises(UsageError, match="Unlock the keychain"):
        ApiKeyResolver().find(SERVICE)
    monkeypatch.setenv("OPENAI_API_KEY", "stored")
    assert ApiKeyResolver().find(SERVICE).secret == "stored"


def test_homes_share_no_entry(tmp_path, monkeypatch):
    for name in ("a", "b"):
        monkeypatch.setenv("TENON_HOME", str(tmp_path / name))
        store_key(SERVICE, f"key-{name}")
    monkeypatch.setenv("TENON_HOME", str(tmp_path / "a"))
    assert ApiKeyResolver().find(SERVICE).secret == "key-a"


def test_the_second_format_opens(keychain, home):
    shutil.copy(TESTS / "fixtures/keys-v2.json", key_file())
    assert ApiKeyResolver().find(OTHER).secret == "key-in-the-file"
    with pytest.raises(UsageError, match=r"no longer holds it.*tenon setup"):
        ApiKeyResolver().find(SERVICE)
    keychain.set_password("tenon", f"openai https://models.example/v1 for {home.resolve()}", "stored-key")
    assert ApiKeyResolver().find(SERVICE).secret == "stored-key"


async def test_the_key_in_use_is_redacted(project, service, drive, keychain):
    service.key = "plain4711words0815here"
    store_key(ServiceSettings(), service.key)
    keychain.reads = 0
    project.write("notes.txt", f"Remember {service.key} please.\n")
    service.script(call("read_file", path="notes.txt"), "Read.", "Again.")
    driver = drive()
    await driver.run()
    assert "Remember" in service.last.result.text and service.key not in service.last.text
    assert (await driver.run()).answer == "Again."
    assert keychain.reads == 1
