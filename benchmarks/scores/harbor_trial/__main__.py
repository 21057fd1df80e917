"""Runs the real Harbor on one small task with the scripted service, and checks what it records."""

import argparse
import contextlib
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[2] / "tests"))

from support.replies import call, done  # noqa: E402
from support.service import Service  # noqa: E402


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="the Python of an environment that has harbor")
    python = parser.parse_args().python
    jobs = Path(tempfile.mkdtemp(prefix="harbor-jobs-"))
    with contextlib.closing(Service()) as service:
        service.script(
            call("run_subagent", prompt="Say what numbers.txt holds."),
            call("read_file", path="numbers.txt"),
            done("Three numbers."),
            # A path outside the workspace is allowed only by --allow-all.
            call("write_to_file", path="/srv/total.awk", content="{ sum += $1 } END { print sum }\n"),
            call("execute_command", command="awk -f /srv/total.awk numbers.txt | tee total.txt"),
            done(),
        )
        variables = {
            "PYTHONPATH": f"{HERE}{os.pathsep}{HERE.parent}",
            "ANTHROPIC_API_KEY": service.key,
            "ANTHROPIC_BASE_URL": service.url,
            "HARBOR_TELEMETRY": "0",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        }
        command = [python.with_name("harbor"), "run", "--path", HERE / "task", "--jobs-dir", jobs, "--yes"]
        command += ["--agent", "harbor_agent:Tenon", "--model", "anthropic/claude-sonnet-5-6"]
        command += ["--env", "bubblewrap_environment:BubblewrapEnvironment"]
        command += ["--ak", 'config={"max_steps": 10}']
        subprocess.run(command, env=os.environ | variables, check=True)
    (path,) = jobs.glob("*/*/result.json")
    result = json.loads(path.read_text())
    assert not result["exception_info"], result["exception_info"]
    assert not service.complaints, service.complaints
    assert result["verifier_result"]["rewards"] == {"reward": 1}
    usage = result["agent_result"]
    assert usage["n_input_tokens"] and usage["n_output_tokens"] and usage["cost_usd"], usage
    trajectory = path.with_name("agent") / "trajectory.json"
    subprocess.run([python, "-m", "harbor.utils.trajectory_validator", trajectory], check=True)
    print(json.dumps(usage, indent=2))


if __name__ == "__main__":
    main()
