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

    def report(**fields: object) -> None:
        print(json.dumps(fields), file=parent, flush=True)

    options = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    try:
        path = fetch(options["model"], lambda *progress: report(progress=progress))
    except TenonError as error:
        report(error=str(error), exit_code=error.exit_code)
        return

    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = str(path)
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [options["key"]]
    params.n_ctx = options["window"]
    params.ui = False
    params.cache_ram_mib = 1024
    threads = os.environ.get("LLAMA_ARG_THREADS")
    if threads:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = int(threads)
    server = xllamacpp.Server(params)
    report(address=server.listening_address)
    watcher.join()


def _exit_with_parent() -> None:
    """Exit when the input pipe closes, which it does however the parent ends."""
    while os.read(0, 1024):
        pass
    os._exit(0)


if __name__ == "__main__":
    main()
