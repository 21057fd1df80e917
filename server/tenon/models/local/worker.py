"""The child process that fetches a model and serves it. Its input and output are lines of JSON.

llama.cpp logs freely and can crash, and neither it nor a download can be interrupted in a thread.
"""

import json
import os
import sys
import threading

from tenon.core.errors import TenonError
from tenon.models.local.files import fetch


def main() -> None:
    parent = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def tell(**news: object) -> None:
        print(json.dumps(news), file=parent, flush=True)

    order = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    try:
        path = fetch(order["model"], lambda *progress: tell(progress=progress))
    except TenonError as error:
        tell(error=str(error), exit_code=error.exit_code)
        return

    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [order["key"]]
    params.n_ctx = order["window"]
    params.ui = False
    params.cache_ram_mib = 1024
    if threads := os.environ.get("LLAMA_ARG_THREADS"):
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(threads)
    server = xllamacpp.Server(params)
    tell(address=server.listening_address)
    watcher.join()


def _exit_with_parent() -> None:
    """The pipe closes however the parent ends."""
    while os.read(0, 1024):
        pass
    os._exit(0)


if __name__ == "__main__":
    main()
