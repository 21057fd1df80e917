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


@pytest.mark.skipif(sys.version_info < (3, 15), reason="Python has lazy imports from 3.15")
def test_a_start_skips_the_costly_modules_that_it_does_not_use_but_they_still_load():
    program = """
from tenon.core.lazy_imports import import_lazily
import_lazily(own_modules=True)
import asyncio, logging, sys, tenon.models.anthropic.client, anthropic
client = anthropic.AsyncAnthropic(api_key="none")
print(*sys.modules)
from anthropic.lib.streaming import AsyncMessageStream
print(client.messages.stream.__name__, AsyncMessageStream.__name__)
"""
    loaded, names = subprocess.check_output([sys.executable, "-c", program], text=True).splitlines()
    unused = {"anthropic.lib.streaming", "anthropic.types.beta", "_colorize", "concurrent.futures.process"}
    assert unused.isdisjoint(loaded.split())
    assert names == "stream AsyncMessageStream"
