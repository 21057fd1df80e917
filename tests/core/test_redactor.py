"""What counts as a secret in text. Every secret here is made up."""

import json
import shutil
import stat
import sys
from pathlib import Path

import pytest

from tenon.config.directories import make_private_dir
from tenon.config.redaction_key import redaction_key
from tenon.text.secrets.redactor import PLACEHOLDER, Redactor, restore
from tenon.text.secrets.values import in_secret_file, in_settings, in_variables

RANDOM = "q7Zr4MadeUp9xK2mW8vB3nT6"
KEY_LINES = [f"MIIE{number}" + "MadeUp4711+/" * 5 for number in range(3)] + ["MadeUpEnd0815=="]
KEY = ["-----BEGIN RSA PRIVATE KEY-----", *KEY_LINES, "-----END RSA PRIVATE KEY-----"]


@pytest.fixture
def redactor():
    return Redactor(lambda: b"key")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("found {} here", f"ghp_{RANDOM}"),
        ("{}", f"sk-ant-api03-{RANDOM}"),
        ('"line\\n{}"', f"sk_live_{RANDOM}"),
        ("id={}", "AKIA" + "MADEUP4711MADEUP"),
        ("url = https://me:{}@example.com/a.git", "hunter2"),
        ("redis://:{}@localhost:6379", "p@ss-word"),
        ("https://{}@example.com/a.git", RANDOM),
        ("Authorization: Bearer {}", RANDOM),
        ('3 |   "apiKey": "{}",', RANDOM),
        ("client_secret: {}", RANDOM),
        ("-DB_PASSWORD={}", "hunter2-old"),
        ("SECRET_KEY = '{}'", "django-insecure-x7!k$2m@q9(z4728)v#p1&w^e5r8t*y3u-i6o0a+s=d"),
        ("define( 'DB_PASSWORD', '{}' );", "k8Jq2Lm9Xv4727Zp"),
        ("    'PASSWORD': '{}',", "Hazel4729x"),
        ("Server=db;User Id=sa;Password={};", "Birch4723x"),
        ("MYSQL_PW={}", "Lemon4715x"),
        ("GET /v1?access_token={}&page=2", RANDOM),
    ],
)
def test_a_secret_is_told_by_its_shape(redactor, template, secret):
    text = template.format(secret)
    hidden = redactor.hide(text)
    assert PLACEHOLDER.sub("{}", hidden) == template
    assert redactor.hide(hidden) == hidden
    assert restore(hidden, redactor.secrets_in(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        "token = get_token()",
        "secret_key: Ed25519PrivateKey",
        "TOKEN=config.token2",
        'password = os.environ["DB_PASSWORD_2"]',
        'login(password="password123")',
        "API_KEY=your-api-key-here",
        "TOKEN=example-123",
        "MAX_TOKEN=4096",
        "commit 67670f7c1b9e4d2a8f3056e7b1c9d4a2f8e3b5c6",
        '"key": "ctrl+shift+p", "cache_key": "67670f7c1b9e4d2a8f3056e7b1c9d4a2"',
        "postgres://user:password@localhost:5432/db f'https://{user}:{password}@host' ssh://git@host",
        "https://example.com:8080/@scope/name http://localhost:3000?mail=a@b.c",
        'class="sk-circle-bounce-delay-2" task-list-of-the-week-number-2',
        'HEADER = "-----BEGIN PRIVATE KEY-----"\nFOOTER = "-----END PRIVATE KEY-----"',
    ],
)
def test_ordinary_text_stays(redactor, text):
    assert redactor.hide(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(KEY),
        json.dumps("\n".join(KEY)),
        "\r\n".join(f"+{line}" for line in KEY),
        "\n".join(f"src/keys.py-{number}-    '{line}\\n'" for number, line in enumerate(KEY)),
        "\n".join(KEY[:3]),
        "\n".join(KEY[2:]),
    ],
)
def test_a_private_key_is_hidden_line_by_line(redactor, text):
    hidden = redactor.hide(text)
    assert "MadeUp" not in hidden and hidden.count("\n") == text.count("\n")
    assert restore(hidden, redactor.secrets_in(text)) == text


def test_only_the_secret_values_of_a_secret_file_are_hidden(redactor):
    ordinary = {
        "HOST": "localhost",
        "DEBUG": "true",
        "PORT": "5432",
        "KEY_FILE": "certs/server2024.pem",
        "SIGNING_KEY": "/etc/keys/signing",
        "GIT_COMMIT": "67670f7c1b9e4d2a8f3056e7b1c9d4a2f8e3b5c6",
        "RELEASE": "1234567c1b9e4d2a8f3056e7b1c9d4a2f8e3b5c6",
        "TOKEN_URL": "https://login.example.com/oauth2/token",
        "AUTH_BACKEND": "django.contrib.auth.backends.ModelBackend",
        "AWS_REGION": "us-east-1",
    }
    secret = {"DB_PASSWORD": "hunter2 #x", "STRIPE": RANDOM, "SESSION_KEY": "first-line-1\nsecond-line-2"}
    lines = [f'export {name}="{value}"' for name, value in (ordinary | secret).items()]
    redactor.learn(in_secret_file(".env", "\n".join([*lines, "POSTGRES_PASSWORD=postgres"])))
    assert [value for value in ordinary.values() if redactor.hide(value) != value] == []
    for value in secret.values():
        assert not PLACEHOLDER.sub("", redactor.hide(value)).strip()
    hidden = redactor.hide("POSTGRES_PASSWORD=postgres\nimage: postgres")
    assert PLACEHOLDER.sub("?", hidden) == "POSTGRES_PASSWORD=?\nimage: postgres"


@pytest.mark.parametrize(
    "values",
    [
        in_secret_file(".netrc", "machine example.com login me password hunter2/x\n"),
        in_secret_file(".pgpass", "localhost:5432:db:me:hunter2/x\n"),
        in_secret_file(".npmrc", "//registry.example.com/:_authToken=hunter2/x\n"),
        in_secret_file("token.txt", "hunter2/x\n"),
        in_settings('{"env": {"SERVICE_TOKEN": "hunter2/x"}, "key": "ctrl+k2"}'),
        in_settings('{"args": ["--api-key", "hunter2/x"]}'),
        in_settings("db:\n  password: hunter2/x  # ctrl+k2\n"),
        in_settings("""{"allow": ["Bash(curl -H 'x-api-key: hunter2/x':*)"]}"""),
        in_settings("<server><password>hunter2/x</password></server>"),
        in_variables([("DATABASE_URL", "postgres://me:hunter2%2Fx@db/app"), ("KEYMAP", "ctrl+k2")]),
    ],
)
def test_values_are_found_in_each_kind_of_source(redactor, values):
    redactor.learn(values)
    assert PLACEHOLDER.sub("?", redactor.hide("hunter2/x hunter2%2Fx ctrl+k2")) == "? ? ctrl+k2"


def test_what_an_ellipsis_leaves_of_a_secret_is_hidden(redactor):
    redactor.learn(in_variables([("TOKEN", RANDOM)]))
    hidden = redactor.hide(f"assert '{RANDOM[:12]}...{RANDOM[-9:]}' == x, {RANDOM[:20]}…")
    assert PLACEHOLDER.sub("?", hidden) == "assert '?...?' == x, ?…"


def test_a_stored_key_gives_the_same_placeholder_in_every_release(home):
    shutil.copy(Path(__file__).parents[1] / "fixtures/redaction-v1.json", home / "redaction.json")
    assert Redactor(redaction_key()).hide(f"ghp_{RANDOM}") == "[secret-60d2481f]"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes.")
def test_folders_that_were_made_beforehand_become_private(home):
    (home / "projects").mkdir()
    for folder in (home, home / "projects"):
        folder.chmod(0o755)
    make_private_dir(home / "projects/a/tasks")
    modes = {stat.S_IMODE((home / name).stat().st_mode) for name in ("", "projects", "projects/a")}
    assert modes == {0o700}
