"""Gives the model the user's standing instructions."""

import asyncio
import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from pathlib import Path

from tenon.context.customizations.discovery import (
    NESTED_RULES,
    CustomizationFile,
    find,
    is_overridden,
    label,
    read,
)
from tenon.context.customizations.registry import skipped
from tenon.context.customizations.rule_files import DEEPEST_IMPORT, RuleScope, imports_of, scope_of
from tenon.core.errors import ToolError
from tenon.core.messages import Text
from tenon.models.tokens import fair_share, tokens_in
from tenon.policy.action import Action
from tenon.policy.decide import Refuse
from tenon.policy.gate import PermissionGate
from tenon.task.context_window import ContextWindow
from tenon.task.records import SentToModel
from tenon.task.task import Task
from tenon.text.display import one_line
from tenon.workspace.bounds import Bounds

_KEY = "rules:"
_SHARE = 0.2  # of the window
_PREFACE = "The user's standing instructions. Those in a subfolder hold for that folder."

_Found = dict[Path, str]


class RuleInjector:
    """Each text goes to the model once for a context, and again if it changes between turns."""

    def __init__(self, task: Task, bounds: Bounds, gate: PermissionGate, window: ContextWindow) -> None:
        self._window = window
        self._task = task
        self._bounds = bounds
        self._gate = gate
        self._root = task.workspace.root
        self._touched = 0  # how many of the paths that the task touched have been looked at
        self._waiting: list[tuple[CustomizationFile, RuleScope]] = []  # for a file that their globs match

    async def news(self, *, from_the_top: bool) -> SentToModel | None:
        found, state = _Found(), self._task.state
        if from_the_top:
            self._touched, self._waiting = 0, []
            files = await asyncio.to_thread(find, "rule", self._bounds)
            for file in map(self._as_in_the_editor, sorted(files, key=_widest_first)):
                if (scope := scope_of(file)).globs:
                    self._waiting.append((file, scope))
                await self._take(file, scope.opening, found)
        touched = list(islice(reversed(state.touched), len(state.touched) - self._touched))
        self._touched = len(state.touched)
        for file in await asyncio.to_thread(self._nested, touched) if from_the_top else self._nested(touched):
            await self._take(file := self._as_in_the_editor(file), file.body, found)
        for file, scope in list(self._waiting):
            base = file.base or self._root
            if any(
                scope.matches(path.relative_to(base).as_posix())
                for path in touched
                if path.is_relative_to(base)
            ):
                self._waiting.remove((file, scope))
                await self._take(file, file.body, found)
        return self._message(found)

    async def _take(self, file: CustomizationFile, text: str, found: _Found, depth: int = 0) -> None:
        if file.problem:
            self._task.owner.warn_once(skipped(file, self._root))
        if file.problem or not text:
            return
        found[file.path] = text
        for path in await asyncio.to_thread(imports_of, file, text) if "@" in text else ():
            imported = CustomizationFile(path, path.name, None)
            if path in found:
                continue
            if depth == DEEPEST_IMPORT:
                imported = replace(imported, problem=f"imports go only {DEEPEST_IMPORT} files deep")
            elif refusal := await self._refusal(path, file):
                imported = replace(imported, problem=refusal)
            else:
                imported = self._as_in_the_editor(await asyncio.to_thread(read, imported, self._bounds))
            await self._take(replace(imported, base=file.base), imported.body, found, depth + 1)

    async def _refusal(self, path: Path, importer: CustomizationFile) -> str:
        """The user is asked once for a task, and not at every turn."""
        known, paths = self._task.owner.import_refusals, (path, Path(os.path.realpath(path)))
        if (importer.path, paths) not in known:
            title = f"Import {label(path, self._root)} into {label(importer.path, self._root)}"
            action = Action(
                "read", one_line(title, 2000), paths, origin="import" if importer.base else "own import"
            )
            try:
                await self._gate.permit(action, "")
                known[importer.path, paths] = ""
            except ToolError:
                # Only a secret file is refused without a question.
                is_secret = isinstance(await self._gate.verdict(action), Refuse)
                known[importer.path, paths] = "it is a secret file" if is_secret else "it was not allowed"
        return known[importer.path, paths]

    def _as_in_the_editor(self, file: CustomizationFile) -> CustomizationFile:
        buffer = self._task.workspace.editor.buffer(Path(os.path.realpath(file.path)))
        return file.with_text(buffer.text) if buffer and buffer.unsaved and not file.problem else file

    def _nested(self, touched: list[Path]) -> list[CustomizationFile]:
        """Those in the folders on the way to these paths."""
        inside = [path.relative_to(self._root) for path in touched if path.is_relative_to(self._root)]
        folders = sorted({path.parts[:depth] for path in inside for depth in range(1, len(path.parts) + 1)})
        paths = (os.path.join(self._root, *parts, name) for parts in folders for name in NESTED_RULES)
        return [
            read(CustomizationFile(path, path.name, self._root), self._bounds)
            for path in map(Path, filter(os.path.isfile, paths))
            if not is_overridden(path)
        ]

    def _message(self, found: _Found) -> SentToModel | None:
        sent = {digest for key, digest in self._task.state.sections.items() if key.startswith(_KEY)}
        texts: dict[str, str] = {}
        digests: dict[str, str] = {}
        for path, text in found.items():
            digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
            if digest not in sent:
                sent.add(digest)
                name = one_line(label(path, self._root))
                texts[name] = text
                digests[_KEY + name] = digest
        if not texts:
            return None
        longest = longest_rule(texts.values(), self._window.tokens)
        parts = [f"# From {name}\n{self._fitted(name, text, longest)}" for name, text in texts.items()]
        return SentToModel(
            (Text("\n\n".join([f"<rules>\n{_PREFACE}", *parts]) + "\n</rules>"),), sections=digests
        )

    def _fitted(self, name: str, text: str, longest: int) -> str:
        size = tokens_in(text)
        if size <= longest:
            return text
        self._task.owner.warn_once(
            f"The rules are too long for this model: {name} was cut from {size:,} tokens to {longest:,}."
        )
        kept = self._task.redactor.hide(text)[: len(text) * longest // size]
        return f"{kept}\n[Cut here. Read the file for the rest.]"


def longest_rule(texts: Iterable[str], window: int) -> int:
    """Return how many tokens a rule may have beside the others that are sent with it."""
    return fair_share(map(tokens_in, texts), int(window * _SHARE))


def _widest_first(file: CustomizationFile) -> int:
    """So that the nearest rules have the last word."""
    return len(file.base.parts) if file.base else 0
