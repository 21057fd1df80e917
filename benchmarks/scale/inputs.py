"""The large inputs."""

import os
import subprocess
from pathlib import Path


def write(path: Path, text: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())


def source(number: int, functions: int = 10) -> str:
    return "".join(f"def step_{number}_{at}(value):\n    return value + {at}\n\n" for at in range(functions))


def tree(root: Path, files: int) -> Path:
    """Distinct files, 50 to a folder and three folders deep, all in git's index. It is built only once."""
    if (root / ".git/index").exists():
        return root
    names = [f"part{n // 5000}/unit{n // 50}/file{n}.py" for n in range(files)]
    for number, name in enumerate(names):
        if number % 50 == 0:
            os.makedirs((root / name).parent, exist_ok=True)
        with open(f"{root}/{name}", "w") as file:
            file.write(source(number, 3))
    subprocess.run(["git", "init", "--quiet"], cwd=root, check=True)
    listing = "\n".join(sorted(names)).encode()
    subprocess.run(
        ["git", "update-index", "--add", "--info-only", "--stdin"], input=listing, cwd=root, check=True
    )
    os.sync()
    return root


def rows(size: int) -> str:
    """Distinct lines of 64 bytes."""
    return "".join(f"row {number:09} {'.' * 49}\n" for number in range(size // 64))


def pdf(pages: int) -> bytes:
    """Fifty lines of text on each page."""
    kids = " ".join(f"{4 + 2 * page} 0 R" for page in range(pages))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{kids}]>>",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]
    for page in range(pages):
        lines = "".join(f"(Page {page + 1}, line {line}: {'oak and ash ' * 6})' " for line in range(1, 51))
        stream = f"BT /F 10 Tf 14 TL 40 780 Td {lines}ET"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {5 + 2 * page} 0 R"
            "/Resources<</Font<</F 3 0 R>>>>>>",
            f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream",
        ]
    data, table = bytearray(b"%PDF-1.4\n"), ["0000000000 65535 f \n"]
    for number, body in enumerate(objects, 1):
        table.append(f"{len(data):010} 00000 n \n")
        data += f"{number} 0 obj\n{body}\nendobj\n".encode()
    end = f"trailer\n<</Size {len(table)}/Root 1 0 R>>\nstartxref\n{len(data)}\n%%EOF\n"
    return bytes(data) + f"xref\n0 {len(table)}\n{''.join(table)}{end}".encode()
