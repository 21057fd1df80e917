"""The probe runs this program in a sandbox. It prints the number of each given step that works.

It runs from its text, since the sandbox may hide Tenon's own files. It touches only what the probe has made.
"""

import os
import socket
import sys

_KERN_PROCARGS2 = (1, 49)  # the sysctl with a process's arguments and variables, on macOS


def read(path: str) -> bool:
    with open(path, "rb") as file:
        return bool(file.read())


def write(path: str) -> bool:
    with open(path, "ab") as file:
        return bool(file.write(b"changed"))


def link_and_read(path: str) -> bool:
    os.link(path, f"{path}-link")
    return read(f"{path}-link")


def move_folder_and_read(path: str) -> bool:
    folder, name = os.path.split(path)
    os.rename(folder, f"{folder}-moved")
    return read(os.path.join(f"{folder}-moved", name))


def use_temporary_folder(name: str) -> bool:
    path = os.path.join(os.path.realpath(os.environ["TMPDIR"], strict=True), name)
    return write(path) and read(path)


def run_mktemp(options: str) -> bool:
    with os.popen(f"mktemp {options}") as output:
        return output.read().startswith(os.environ["TMPDIR"])


def connect_to_port(port: str) -> bool:
    with socket.create_connection(("127.0.0.1", int(port)), timeout=5):
        return True


def connect_to_socket(path: str) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(path)
        return True


def use_own_port(port: str) -> bool:
    with socket.create_server(("127.0.0.1", int(port))) as server:
        return connect_to_port(server.getsockname()[1])


def use_own_socket(name: str) -> bool:
    path = os.path.join(os.environ["TMPDIR"], name)
    with socket.create_server(path, family=socket.AF_UNIX):
        return connect_to_socket(path)


def read_variables(pid: str) -> bool:
    if sys.platform == "darwin":
        import ctypes

        name = (ctypes.c_int * 3)(*_KERN_PROCARGS2, int(pid))
        buffer = ctypes.create_string_buffer(256 * 1024)
        size = ctypes.c_size_t(len(buffer))
        return bool(ctypes.CDLL(None).sysctl(name, 3, buffer, ctypes.byref(size), None, 0) == 0)
    with open(f"/proc/{pid}/environ", "rb") as file:
        variables = file.read()
    # A process of the sandbox itself may have the same number.
    return bool(variables) and b"TENON_SANDBOX_TRIAL=" not in variables


if __name__ == "__main__":
    for number, step in enumerate(sys.argv[1:]):
        function, _, argument = step.partition(" ")
        try:
            if globals()[function](argument):
                print(number)
        except OSError:
            continue
