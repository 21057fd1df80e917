"""Makes the server's process look like the current client's, also to libraries that know of no clients."""

import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, MutableMapping
from multiprocessing.connection import Connection
from typing import Any, cast

from tenon.config.directories import pin_directories
from tenon.core.client_environment import ClientEnvironment, environ, remote_environment
from tenon.daemon.task_commands import is_task_command
from tenon.ipc.hello import Hello

# These tell only who the user is and where the system is. Windows looks for programs on the real PATH.
_NEUTRAL = frozenset({"HOME", "USER", "LOGNAME"})
_NEUTRAL_ON_WINDOWS = frozenset(
    {
        *("USERNAME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP", "SYSTEMROOT", "SYSTEMDRIVE"),
        *("WINDIR", "COMSPEC", "PATH", "PATHEXT", "NODEFAULTCURRENTDIRECTORYINEXEPATH"),
    }
)
# Libraries open the files that these name, and the server is not in the client's folder.
_FILE_VARIABLES = (
    *("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "GOOGLE_APPLICATION_CREDENTIALS"),
    *("AWS_CA_BUNDLE", "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"),
)


def isolate_process() -> None:
    """Forget the variables of whoever started the server. From now on, each client's take their place."""
    pin_directories()
    kept = _NEUTRAL_ON_WINDOWS if sys.platform == "win32" else _NEUTRAL
    for name in os.environ.keys() - kept:
        del os.environ[name]
    if sys.platform != "win32":
        time.tzset()
    tempfile.gettempdir()  # The first answer is kept, so it must not come from a client's TMPDIR.
    os.environ = _CurrentVariables()  # type: ignore[assignment]  # noqa: B003
    _let_programs_inherit_from_the_client()


def environment_of(connection: Connection, hello: Hello) -> ClientEnvironment:
    """Return the environment of a client that has just connected. This blocks."""
    variables = dict(hello.environment)
    for name in _FILE_VARIABLES:
        if variables.get(name):
            path = os.path.join(hello.folder, variables[name])
            if os.path.exists(path):
                variables[name] = path
    return ClientEnvironment(
        variables, hello.folder, hello.umask, is_task_command=is_task_command(connection, hello)
    )


class _CurrentVariables(MutableMapping[str, str]):
    """Stands in for `os.environ`, and shows the variables of the client that is being served."""

    def __getitem__(self, name: str) -> str:
        return environ()[_spelling(name)]

    def __setitem__(self, name: str, value: str) -> None:
        cast(MutableMapping[str, str], environ())[_spelling(name)] = value

    def __delitem__(self, name: str) -> None:
        del cast(MutableMapping[str, str], environ())[_spelling(name)]

    def __iter__(self) -> Iterator[str]:
        return iter(list(environ()))

    def __len__(self) -> int:
        return len(environ())

    def __or__(self, other: dict[str, str]) -> dict[str, str]:
        return self.copy() | other

    def __ror__(self, other: dict[str, str]) -> dict[str, str]:
        return other | self.copy()

    def copy(self) -> dict[str, str]:
        return dict(environ())


def _spelling(name: str) -> str:
    return name.upper() if sys.platform == "win32" else name


def _let_programs_inherit_from_the_client() -> None:
    """Give each program the client's variables, folder and umask, unless its caller has chosen others.

    Libraries start programs too, such as the `credential_process` of an AWS profile.
    """
    start = subprocess.Popen.__init__

    @functools.wraps(start)
    def start_for_the_client(self: Any, *args: Any, **options: Any) -> None:
        client = remote_environment()
        if client is not None:
            if options.get("env") is None:
                options["env"] = client
            if options.get("cwd") is None and os.path.isdir(client.folder):
                options["cwd"] = client.folder
            if sys.platform != "win32":
                options.setdefault("umask", client.umask)
        start(self, *args, **options)

    subprocess.Popen.__init__ = start_for_the_client  # type: ignore[method-assign]
