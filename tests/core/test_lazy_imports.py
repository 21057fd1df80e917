import subprocess
import sys

import pytest


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Python has lazy imports from 3.15")
@pytest.mark.parametrize("sdk", ["anthropic", "openai"])
def test_most_of_an_sdk_is_not_loaded(sdk):
    def modules(opening):
        program = f"{opening}; import sys, tenon.models.{sdk}.client; print(len(sys.modules))"
        return int(subprocess.check_output([sys.executable, "-c", program]))

    assert modules("from tenon.core.lazy_imports import *; import_lazily()") < modules("pass") / 2
