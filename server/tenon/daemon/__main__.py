"""The server's process. Whoever starts it reads its output until it is ready, or has said why it is not."""

import contextlib
import gc
import os
import sys

from tenon.core.lazy_imports import import_lazily
from tenon.daemon.installation import Installation
from tenon.daemon.isolation import isolate_process
from tenon.daemon.listener import ClientListener
from tenon.ipc.address import make_address
from tenon.ipc.hello import READY


def main() -> None:
    # Start-up makes many objects and little garbage.
    gc.set_threshold(50_000)
    import_lazily()
    try:
        installation = Installation()
        listener = ClientListener(make_address())
    except FileExistsError:  # Another client has just started a server.
        _report_ready()
        return
    except OSError as error:
        sys.exit(str(error))
    installation.pin_modules()
    isolate_process()

    import asyncio
    import logging

    from tenon.agent.process_setup import log_to_file
    from tenon.daemon.server import Server

    log_to_file()
    _report_ready()
    try:
        asyncio.new_event_loop().run_until_complete(Server().run(listener, installation))
    except Exception:
        logging.getLogger(__name__).exception("The server failed")
    # An ordinary exit would wait for threads, and for an SDK that may still be loading.
    os._exit(0)


def _report_ready() -> None:
    """Tell the starter to connect, and write nothing to it after that."""
    with contextlib.suppress(OSError):  # The starter may have died, while other clients are waiting.
        os.write(1, b"\n" + READY + b"\n")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)


if __name__ == "__main__":
    main()
