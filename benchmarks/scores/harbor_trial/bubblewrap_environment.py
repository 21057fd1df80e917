"""A Harbor environment that needs no container: an empty root with this machine's programs, read-only."""

import asyncio
import os
import shutil
import tempfile
from pathlib import Path

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import EnvironmentCapabilities


class BubblewrapEnvironment(BaseEnvironment):
    """It builds no image and shares this machine's network, so it suits only a trial with fixed commands."""

    @staticmethod
    def type() -> str:
        return "bubblewrap"

    @property
    def capabilities(self) -> EnvironmentCapabilities:
        return EnvironmentCapabilities()

    def _validate_definition(self) -> None:
        """Any task will do, since its image is not used."""

    async def start(self, force_build: bool) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="harbor-root-"))
        for name in ("tmp", "root", "logs/agent", "logs/verifier", "logs/artifacts"):
            (self._root / name).mkdir(parents=True)
        await self.upload_dir(self.environment_dir, "/app")

    async def stop(self, delete: bool) -> None:
        shutil.rmtree(self._root)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        shutil.copy(source_path, self._on_host(target_path))

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        shutil.copytree(source_dir, self._on_host(target_dir), dirs_exist_ok=True)

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        shutil.copy(self._on_host(source_path), target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        shutil.copytree(self._on_host(source_dir), target_dir, dirs_exist_ok=True)

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> ExecResult:
        arguments = ["bwrap", "--bind", str(self._root), "/", "--dev", "/dev", "--proc", "/proc"]
        # A program in PREFIX/bin needs PREFIX/lib.
        prefixes = {Path(folder).parent for folder in os.get_exec_path() if os.path.isabs(folder)}
        for folder in ("/usr", "/etc", "/bin", "/lib", "/lib64", *sorted(prefixes - {Path("/")})):
            arguments += ["--ro-bind-try", str(folder), str(folder)]
        arguments += ["--unshare-pid", "--die-with-parent", "--new-session", "--chdir", cwd or "/app"]
        process = await asyncio.create_subprocess_exec(
            *arguments,
            *("bash", "-c", command),
            env=os.environ | {"HOME": "/root", "TMPDIR": "/tmp"} | (self._merge_env(env) or {}),
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        try:
            output, _ = await asyncio.wait_for(process.communicate(), timeout_sec)
        finally:
            if process.returncode is None:
                process.kill()
        return ExecResult(stdout=output.decode(errors="replace"), return_code=await process.wait())

    def _on_host(self, path: str) -> Path:
        return self._root / str(path).lstrip("/")
