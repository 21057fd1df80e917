"""Tenon as an agent for Harbor, which runs Terminal-Bench. Harbor's own Python imports this module."""

import asyncio
import shlex
import tarfile
import tempfile
import tomllib
import uuid
from pathlib import Path

import toml
from harbor.agents.agent_auth_resolution import ModelConnectionSpec
from harbor.agents.capabilities import AgentCapabilities
from harbor.agents.installed.base import BaseInstalledAgent, with_prompt_template
from harbor.agents.options import InstalledAgentOptions
from harbor.environments.base import BaseEnvironment
from harbor.models.agent.context import AgentContext
from harbor.models.trajectories import Trajectory
from trajectory import trajectory_of

CHECKOUT = Path(__file__).resolve().parents[2]
PREFIX = "/installed-agent"
# Tenon gets a Python of its own, and adds nothing to the task's PATH.
INSTALL = f"""
set -e
export PATH="$PATH:{PREFIX}/uv" UV_PYTHON_INSTALL_DIR={PREFIX}/python
command -v uv || curl -LsSf https://astral.sh/uv/install.sh | UV_UNMANAGED_INSTALL={PREFIX}/uv sh
cd {PREFIX}
uv venv --python 3.15 venv
uv pip install --python venv --compile-bytecode --no-cache ./tenon.tar.gz
"""
TENON = f"{PREFIX}/venv/bin/tenon"


class Tenon(BaseInstalledAgent):
    capabilities = AgentCapabilities(atif=True, base_url=True, native_config=True, reasoning_effort=True)
    options_model = InstalledAgentOptions
    MODEL_CONNECTION = ModelConnectionSpec(default_provider="anthropic")

    @staticmethod
    def name() -> str:
        return "tenon"

    def get_version_command(self) -> str:
        return f"{TENON} --version"

    def parse_version(self, stdout: str) -> str:
        return stdout.split()[-1]

    async def install(self, environment: BaseEnvironment) -> None:
        """Install this checkout, with its uncommitted changes."""
        await self.ensure_system_dependencies(environment, ("curl", "git"))
        with tempfile.TemporaryDirectory() as scratch:
            archive = Path(scratch, "tenon.tar.gz")
            pack_source(archive)
            await environment.upload_file(archive, f"{PREFIX}/{archive.name}")
        await self.exec_as_root(environment, INSTALL)

    @with_prompt_template
    async def run(self, instruction: str, environment: BaseEnvironment, context: AgentContext) -> None:
        home = f"/tmp/tenon-{uuid.uuid4().hex}"
        await self.exec_as_agent(environment, f"mkdir -m 700 {home}")
        # The instruction stays off the command line, where a `pkill -f` of the model's could match it.
        for name, text in (("config.toml", self._settings()), ("instruction.md", instruction)):
            await self._upload_config_text(
                environment, content=text, remote_path=f"{home}/{name}", filename=name
            )
        logs = shlex.quote(str(self.environment_logs_dir))
        script = f"echo $$ > {home}/pid; exec {TENON} run --allow-all --json -"
        command = f"sh -c {shlex.quote(script)} < {home}/instruction.md > {logs}/events.jsonl"
        variables = {**self.model_connection.env, "TENON_HOME": home}
        try:
            # The last event names the cause of a failure, by which Harbor decides whether to try again.
            await self.exec_as_agent(
                environment, f"{command} || {{ tail -n 1 {logs}/events.jsonl; exit 1; }}", env=variables
            )
        except asyncio.CancelledError:
            # Time is up, but Harbor only stops waiting. Tenon would go on working during the tests.
            await environment.exec(f"kill $(cat {home}/pid)")
            raise
        finally:
            await environment.exec(f"cp -R {home}/projects/*/tasks {logs}/; chmod -R a+rX {logs}/tasks")

    def _settings(self) -> str:
        config = self.config_source or {}
        settings = tomllib.loads(config.read_text(encoding="utf-8")) if isinstance(config, Path) else config
        connection = self.model_connection
        chosen = {
            "provider": connection.provider,
            "model": self._parsed_model_name,
            "base_url": connection.user_supplied_base_url,
            "effort": self.options.reasoning_effort,
        }
        return toml.dumps(settings | {key: value for key, value in chosen.items() if value})

    def convert_trajectory(self, logs_dir: Path) -> Trajectory | None:
        logs = list(logs_dir.glob("tasks/*.jsonl"))
        if not logs:
            return None
        trajectory = trajectory_of(logs[0], self.version() or "unknown")
        return Trajectory.model_validate(trajectory) if trajectory["steps"] else None

    def populate_context_post_run(self, context: AgentContext) -> None:
        trajectory = self.convert_trajectory(self.logs_dir)
        if not trajectory:
            return
        text = trajectory.model_dump_json(indent=2, exclude_none=True)
        (self.logs_dir / "trajectory.json").write_text(text, encoding="utf-8")
        totals = trajectory.final_metrics
        context.n_input_tokens = totals.total_prompt_tokens
        context.n_cache_tokens = totals.total_cached_tokens
        context.n_output_tokens = totals.total_completion_tokens
        context.cost_usd = totals.total_cost_usd


def pack_source(archive: Path) -> None:
    """Write what a wheel is built from. The benchmarks and their answers stay out."""
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text(encoding="utf-8"))
    folders = project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]
    with tarfile.open(archive, "w:gz") as tar:
        for name in ("pyproject.toml", "README.md", "LICENSE", *folders):
            tar.add(CHECKOUT / name, f"tenon/{name}", filter=_unless_bytecode)


def _unless_bytecode(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.endswith("__pycache__") else member
