"""The redactor: a secret never shows, lines stay where they are, and any text is read in linear time."""

import string
from random import Random

from growth import assert_linear, soup

from tenon.text.secrets.redactor import Redactor, restore
from tenon.text.secrets.values import SecretValues, in_secret_file, in_settings

NAMES = ["key", "API_KEY", "password", "secret", "token", "Bearer ", "https://", "sk-", "ghp_", "eyJ", ".eyJ"]
MARKERS = ["-----BEGIN PRIVATE KEY-----", "-----END PRIVATE KEY-----", "[secret-0123abcd]", "...", "export "]
PIECES = [*NAMES, *MARKERS, *"aA1_-.=:,;#@/\\\"'<>([ \t\n…中\ud800", "\r\n", "--", "x9Kq2Lm7Zp4Rt8Vw"]
SHAPES = ["ghp_{}", "sk-ant-{}", "API_KEY={}", 'password = "{}"', "https://user:{}@host", "Bearer {}"]
FILES = [".env", ".netrc", ".pgpass", "credentials.json"]


def check(random: Random) -> str:
    if random.random() < 0.2:
        return linear(random)
    return random.choice([planted_secret, any_text])(random)


def new_redactor() -> Redactor:
    return Redactor(lambda: b"key")


def planted_secret(random: Random) -> str:
    """Put a secret on a line of its own, either in a known shape or as a value that was learnt."""
    secret = "x1y2Z3" + "".join(random.choices(string.ascii_letters + string.digits, k=30))
    redactor = new_redactor()
    line = secret
    if random.random() < 0.5:
        redactor.learn(SecretValues({secret}))
    else:
        line = random.choice(SHAPES).format(secret)
    text = f"{soup(random, PIECES, 12)}\n{line}\n{soup(random, PIECES, 12)}"
    assert secret not in redactor.hide(text), text
    cut = random.randint(0, len(text))
    assert secret not in "".join(redactor.hide_parts(text[:cut], text[cut:])), (text, cut)
    return "planted"


def any_text(random: Random) -> str:
    text = soup(random, random.sample(PIECES, 10), 30)
    redactor = new_redactor()
    redactor.learn(in_secret_file(random.choice(FILES), soup(random, PIECES, 20)))
    redactor.hide(text)  # The first pass may teach it a token that the text holds twice.
    hidden = redactor.hide(text)
    assert hidden.count("\n") == text.count("\n"), text
    assert restore(hidden, redactor.secrets_in(text)) == text, text
    return "unchanged" if hidden == text else "restored"


def linear(random: Random) -> str:
    start = soup(random, PIECES, 3)
    unit = soup(random, PIECES, random.choice([1, 2, 5]))
    end = soup(random, PIECES, 2)
    readers = {
        "hide": lambda text: new_redactor().hide(text),
        "by line": lambda text: new_redactor().hide_parts(*text.splitlines(keepends=True)),
        "secret file": lambda text: in_secret_file(" ".join(FILES), text),
        "settings": in_settings,
    }
    reader = random.choice(list(readers))
    return assert_linear(lambda n: readers[reader](start + unit * n + end), (reader, start, unit, end), 2000)
