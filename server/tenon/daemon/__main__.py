"""The server's process. Whoever starts it reads its output to the end, and any text there is a complaint."""

import gc
import os
import sys

from tenon.core.lazy_imports import import_lazily
from tenon.daemon.listener import ClientListener
from tenon.ipc.address import make_address


def main() -> None:
    # Start-up makes many objects and little garbage.
    gc.set_threshold(50_000)
    import_lazily()
    # Editors end the whole tree of processes that they started, so the server leaves that tree.
    if sys.platform != "win32" and os.fork():
        os._exit(0)
    try:
        listener = ClientListener(make_address())
    except FileExistsError:
        return
    except OSError as error:
        sys.exit(str(error))

    import asyncio

    from tenon.agent.process_setup import log_to_file
    from tenon.daemon.server import Server

    os.chdir(os.path.abspath(os.sep))  # A folder that is in use cannot be unmounted, or on Windows deleted.
    log_to_file()
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    asyncio.new_event_loop().run_until_complete(Server().run(listener))
    # An ordinary exit would wait for threads, and for an SDK that may still be loading.
    os._exit(0)


if __name__ == "__main__":
    main()
