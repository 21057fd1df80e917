"""Finds the GGUF file that `model` names, on disk or on Hugging Face."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from tenon.core.errors import TenonError, UsageError
from tenon.text.display import one_line

DEFAULT_MODEL = "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF:Q4_K_M"
SMALL_BELOW = 6 * 10**9  # bytes: about 9 billion parameters at 4 bits

Progress = Callable[[str, int, int], None]

_HUB_NAME = re.compile(r"(?P<repo>\w[\w.-]*/[\w.-]+(?<!\.gguf))(?::(?P<quant>[\w.-]+)|/(?P<file>.+\.gguf))?")
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")
_USUAL_QUANTS = ("Q4_K_M", "Q4_0", "Q8_0")
_FORMS = "Set `model` to a GGUF file, or to owner/repo, owner/repo:quant or owner/repo/file.gguf."


def fetch(model: str, progress: Progress) -> Path:
    """Return the model's file, downloading only what is not on disk. This blocks."""
    path = on_disk(model)
    if path is None:
        name = _HUB_NAME.fullmatch(model)
        if not name:
            where = "" if Path(model).expanduser().is_absolute() else " in the project's folder"
            raise UsageError(f"There is no model file {model}{where}. {_FORMS}")
        path = _download(name, progress)
    try:
        with path.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise UsageError(f"{path} is not a GGUF file. {_FORMS}")
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. {_FORMS}") from None
    return path


def on_disk(model: str) -> Path | None:
    # The settings have already looked for a relative path, in the workspace.
    path = Path(model).expanduser()
    if path.is_absolute() and path.exists():
        return path
    name = _HUB_NAME.fullmatch(model)
    if not name:
        return None
    try:
        from huggingface_hub.constants import HF_HUB_CACHE
    except ImportError:
        return None
    for snapshot in Path(HF_HUB_CACHE, "models--" + name["repo"].replace("/", "--")).glob("snapshots/*"):
        files = [file.relative_to(snapshot).as_posix() for file in snapshot.rglob("*.gguf")]
        chosen = _choose(name, files)
        if chosen and all((snapshot / part).exists() for part in _parts(chosen)):
            return snapshot / _parts(chosen)[0]
    return None


def is_small(model: str) -> bool:
    path = on_disk(model or DEFAULT_MODEL)
    if path is None:
        return False
    parts = [Path(part) for part in _parts(str(path))]
    return sum(part.stat().st_size for part in parts if part.exists()) < SMALL_BELOW


def _choose(name: re.Match[str], files: Iterable[str]) -> str | None:
    models = [file for file in files if file.endswith(".gguf") and "mmproj" not in file]
    # The shortest name is the whole file, where a repository also has it in parts.
    models.sort(key=lambda file: (len(file), file))
    if name["file"]:
        return name["file"] if name["file"] in models else None
    quants = (name["quant"],) if name["quant"] else _USUAL_QUANTS
    for quant in quants:
        for file in models:
            if re.search(rf"(?:^|[-._/]){re.escape(quant)}[-./]", file, re.IGNORECASE):
                return file
    return models[0] if len(models) == 1 and not name["quant"] else None


def _parts(file: str) -> list[str]:
    part = _PART.search(file)
    if not part:
        return [file]
    return [f"{file[: part.start()]}-{n:05}-of-{part[1]}.gguf" for n in range(1, int(part[1]) + 1)]


def _download(name: re.Match[str], progress: Progress) -> Path:
    import huggingface_hub as hub

    repo = name["repo"]
    try:
        files = [file for file in hub.list_repo_files(repo) if file.endswith(".gguf")]
        if not files:
            raise UsageError(f"{repo} has no GGUF file. Name a repository that has; many end in -GGUF.")
        chosen = _choose(name, files)
        if not chosen:
            raise UsageError(
                f"{name[0]} fits no single file. {repo} has {one_line(', '.join(files), 600)}. "
                f"Set `model` to {repo}/ and one of these."
            )
        paths = [hub.hf_hub_download(repo, part, tqdm_class=_bar(part, progress)) for part in _parts(chosen)]
    except TenonError:
        raise
    except Exception as error:  # the hub's client, its HTTP library and the disk each have their own
        response = getattr(error, "response", None)
        if getattr(response, "status_code", None) in (401, 403, 404):
            raise UsageError(
                f"Hugging Face has no repository {repo} that you may read. Check the name; "
                "for a private or gated one, set HF_TOKEN."
            ) from None
        raise TenonError(
            f"Could not download {name[0]}: {one_line(str(error), 200)}. "
            "Check the network and the free space, and try again."
        ) from None
    return Path(paths[0])


def _bar(file: str, progress: Progress) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        def display(self, msg: str | None = None, pos: int | None = None) -> None:
            if self.total:
                progress(file, int(self.n), int(self.total))

    return Bar
