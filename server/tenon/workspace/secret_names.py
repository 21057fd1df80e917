"""The names that usually hold keys and passwords. They match in any letter case, and so do their backups."""

import itertools
import re
from pathlib import PurePath

from pathspec import GitIgnoreSpec

_PATTERNS = """
    *.env *.env.* *.env-* !*.env.js !*.env.[cm]js !*.env.ts !*.env.d.ts !*.env.py !*.env.md
    .env.* .env_* .env[0-9]* .envrc .envrc[-._]* .dev.vars .dev.vars.*
    id_rsa* id_dsa* id_ecdsa* id_ed25519* !id_*.pub *.pem *.key *.p8 *.p12 *.pfx *.ppk *.jks *.keystore *.kdbx
    .netrc _netrc .pypirc .npmrc .pgpass .my.cnf .git-credentials .htpasswd .s3cfg .boto .dockercfg
    .vault-token kubeconfig *.kubeconfig *.tfstate credentials.json .credentials.json client_secret*.json
    secrets.yml secrets.yaml secrets.toml secrets.json env.local application_default_credentials.json
    service[-_]account*.json
    !*[-._]example !*[-._]sample !*[-._]template !*.dist
    !example.env !sample.env !template.env !*[-._]example.env !*[-._]sample.env !*[-._]template.env
""".split()  # noqa: SIM905
_FILES = GitIgnoreSpec.from_lines(_PATTERNS)
_FOLDERS = frozenset({".ssh", ".gnupg", ".aws", ".kube"})
_IN_FOLDERS = frozenset(
    {
        (".docker", "config.json"),
        (".cargo", "credentials"),
        (".cargo", "credentials.toml"),
        (".gem", "credentials"),
        (".config", "gcloud"),
        ("gh", "hosts.yml"),
    }
)
_SETTINGS_SUFFIXES = (
    ".json",
    ".jsonc",
    ".yml",
    ".yaml",
    ".toml",
    ".xml",
    ".ini",
    ".cfg",
    ".conf",
    ".properties",
    ".tfvars",
)
_SETTINGS = re.compile(
    r"settings|(?<![tj]s)config|mcp|launch|compose|database|application|credential|secret|auth|^values|^\."
    r"|\.(?:ini|cfg|conf|tfvars)$|^(?:gradle|local)\.properties$"
)
_SETTINGS_FOLDERS = frozenset(
    {"config", "configs", "conf", "settings", ".vscode", ".idea", ".claude", ".cursor"}
)
# In these, "password" is followed by a label.
_TRANSLATIONS = re.compile(r"(?:locales?|i18n|l10n|lang|translations|messages)/[a-z]{2}(?:[-_]\w+)?")
# Windows ignores dots and spaces at the end of a name.
_BACKUP = re.compile(r"(?:[~#. ]|\.~\d+~|\.(?:bak|backup|old|orig|save|tmp|sw[a-p])| copy)+\Z")


# The longest literal part of each pattern, one of which every secret name must contain.
_PIECES = [max(re.split(r"\*|\[.*?\]", glob), key=len) for glob in _PATTERNS if not glob.startswith("!")]
_HINT = re.compile("|".join(map(re.escape, {*_PIECES, *_FOLDERS, *(pair[0] for pair in _IN_FOLDERS)})))


def may_be_secret(name: str) -> bool:
    """Tell quickly whether a name may be a secret one. This is never wrong when it says no."""
    return bool(_HINT.search(name.lower()))


def is_secret_file(name: str) -> bool:
    """Tell whether a file's name is a secret one. Pass no folder: a virtual environment is often .env."""
    if not may_be_secret(name):
        return False
    name = name.lower()
    original = _BACKUP.sub("", name.removeprefix("#"))
    # Vim's swap file has a dot in front.
    names = {original, original.removeprefix(".")} if ".sw" in name else {original}
    return any(map(_FILES.match_file, names))


def is_settings_file(path: str) -> bool:
    """Tell whether a file is one for settings, which may hold a secret among ordinary values."""
    if not path.endswith(_SETTINGS_SUFFIXES):
        return False
    *folders, name = path.lower().replace("\\", "/").split("/")[-3:]
    if _TRANSLATIONS.fullmatch("/".join(folders)):
        return False
    return bool(_SETTINGS.search(name)) or not _SETTINGS_FOLDERS.isdisjoint(folders[-1:])


def is_secret_place(path: PurePath) -> bool:
    parts = [_BACKUP.sub("", part.lower()) for part in path.parts]
    return not (_FOLDERS.isdisjoint(parts) and _IN_FOLDERS.isdisjoint(itertools.pairwise(parts)))
