import os
import shutil

import pytest


def require(program):
    """The program's path. Without it a test skips, except in CI, which must run everything."""
    if path := shutil.which(program):
        return path
    if os.environ.get("CI") == "true":
        pytest.fail(f"{program} is not on PATH: .ci/run must install it")
    pytest.skip(f"needs {program} on PATH")
