"""The plugin's modules require each other in one direction only."""

import graphlib
import re
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "editors/nvim/lua/tenon"
# Lowest first. The files outside any folder come above them all.
LAYERS = [
    *("core", "buffer", "ui", "server"),
    *("intelligence", "suggest", "next_edit", "task", "review", "inline_edit", "chat", "commands"),
]


def requirements():
    """Map each module to those that it names, also inside a function, a mapping or an option."""
    graph = {}
    for file in SOURCE.rglob("*.lua"):
        name = ".".join(["tenon", *file.relative_to(SOURCE).with_suffix("").parts]).removesuffix(".init")
        text = file.read_text(encoding="utf-8")
        assert not re.search(r"\brequire\b(?!\(?')", text), f"{name} hides what it requires"
        graph[name] = set(re.findall(r"\brequire\(?'([\w.]+)'", text)) - {name}
    return graph


def layer(module):
    folder = module.removeprefix("tenon.").partition(".")[0]
    return LAYERS.index(folder) if (SOURCE / folder).is_dir() else len(LAYERS)


def test_no_module_requires_one_of_a_higher_layer():
    for module, required in requirements().items():
        assert [other for other in required if layer(other) > layer(module)] == [], module


def test_the_modules_form_no_cycle():
    graph = requirements()
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(graph)
