"""A TCP proxy on loopback that delays what it carries, as the link to a remote window does."""

import contextlib
import queue
import socket
import threading
import time


class SlowLink:
    def __init__(self, port):
        self.delay = 0.0  # seconds, each way; it may change at any time
        self._port = port
        self._generation = 0
        self._flowing = threading.Event()
        self._flowing.set()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        _spawn(self._serve)

    @contextlib.contextmanager
    def held(self):
        """Deliver nothing meanwhile, and all of it afterwards."""
        self._flowing.clear()
        try:
            yield
        finally:
            self._flowing.set()

    def cut(self):
        """Drop all that the open connections carry from now on, as a dead network does. New ones work."""
        self._generation += 1

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self):
        while True:
            near, _ = self._listener.accept()
            _spawn(self._join, near)

    def _join(self, near):
        with near, socket.create_connection(("127.0.0.1", self._port)) as far:
            for lane in [self._lane(near, far), self._lane(far, near)]:
                lane.join()

    def _lane(self, source, sink):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        on_the_way = queue.SimpleQueue()
        generation = self._generation

        def receive():
            try:
                while data := source.recv(1 << 16):
                    on_the_way.put((time.monotonic() + self.delay, data))
            finally:
                on_the_way.put(None)

        def deliver():
            for due, data in iter(on_the_way.get, None):
                time.sleep(max(due - time.monotonic(), 0))
                self._flowing.wait()
                if generation == self._generation:
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

        _spawn(receive)
        return _spawn(deliver)


def _spawn(work, *arguments):
    def run():
        with contextlib.suppress(OSError):  # One end has gone.
            work(*arguments)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread
