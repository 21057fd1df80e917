"""The import check cannot see a front end that reaches through an `Agent` to what lies behind it."""

import ast
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parents[1]


@pytest.mark.parametrize("package", ["clients/tenon_cli", "server/tenon/lsp", "server/tenon/acp"])
def test_a_front_end_does_not_reach_through_the_agent(package):
    modules = list((REPOSITORY / package).rglob("*.py"))
    uses = [
        f"{module.name}:{node.lineno}"
        for module in modules
        for node in ast.walk(ast.parse(module.read_bytes()))
        if isinstance(node, ast.Attribute) and node.attr in ("project", "runner")
    ]
    assert modules and not uses
