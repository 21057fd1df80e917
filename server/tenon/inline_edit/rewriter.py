"""Asks the model for a selection's new text, and keeps secrets out of the request."""

import asyncio
import contextlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tenon.agent.agent import Agent
from tenon.core.client_environment import use_environ
from tenon.core.errors import TenonError, ToolError, UsageError
from tenon.core.events import Emit
from tenon.core.messages import Text
from tenon.inline_edit.comments import without_instruction
from tenon.inline_edit.fitting import fit
from tenon.inline_edit.prompt import request_for, short_rules
from tenon.inline_edit.reply import CUT_OFF, new_text_in
from tenon.inline_edit.target import Excerpt, Target
from tenon.models.model import ContextOverflowError, Model, ModelReply, ModelRequest, TransientModelError
from tenon.models.retries import with_retries
from tenon.text.display import one_line
from tenon.text.line_ends import with_line_end
from tenon.text.omission_detection import reject_omissions
from tenon.text.secrets.redactor import PLACEHOLDER, restore
from tenon.workspace.bounds import Bounds

LONGEST_SELECTION = 20_000  # characters
_LONGEST_INSTRUCTION = 20_000
_LONGEST_REPLY = 100_000
_MOST_ATTEMPTS = 3  # The user is waiting.
_ABOUT_INDENTATION = re.compile(r"(?:in|de|out)dent|\btabs\b|(?:top|module).level|缩进", re.IGNORECASE)


@dataclass(frozen=True)
class Proposal:
    target: Target
    text: str  # for the target's place, with LF line ends
    note: str = ""  # for the user


class Rewriter:
    """One request for one target."""

    def __init__(
        self, agent: Agent, path: Path, language: str, target: Target, prompts: Sequence[str]
    ) -> None:
        self._target = target
        self._agent = agent
        self._path = path
        self._prompts = tuple(prompts)
        # Editors have many names for the kinds of Markdown.
        self._language = "markdown" if path.suffix.lower() in (".md", ".markdown") else language
        self._excerpt = Excerpt("", "", "", language, "")  # as the model sees it, once the request is made
        self._secrets: dict[str, str] = {}  # by their placeholders

    async def ask(self, last_attempt: str, emit: Emit) -> Proposal:
        """Return the model's proposal, or raise `TenonError`. The reply streams to `emit`."""
        require_small(self._target)
        agent = self._agent
        settings = await asyncio.to_thread(agent.settings)
        bounds = await asyncio.to_thread(Bounds, agent.root, agent.client.other_folders)
        secrets = agent.project.workspace().secrets
        with use_environ(agent.client.environment):
            model = await agent.project.models_for(agent.client).get(settings, agent.root)
            secrets.add_keys(agent.client.keys.in_use(settings, settings.suggest))
            secrets.cover(bounds)
            await secrets.refresh()
            request = await asyncio.to_thread(self._request, bounds, last_attempt)
            reply = await with_retries(lambda: _attempt(model, request, emit), emit)
        return await asyncio.to_thread(self._proposal_in, reply)

    def text_so_far(self, streamed: str) -> str:
        """Return the finished lines of the new text in a reply that is still streaming."""
        with contextlib.suppress(TenonError):
            finished = with_line_end(streamed[:_LONGEST_REPLY]).rpartition("\n")[0]
            text, _ = new_text_in(finished, self._excerpt, is_whole=False)
            return restore(self._fitted(text), self._secrets)
        return ""

    def _request(self, bounds: Bounds, last_attempt: str) -> ModelRequest:
        redactor = self._agent.project.workspace().secrets.redactor
        excerpt = self._target.excerpt(self._language)
        parts = (excerpt.before, excerpt.selected, excerpt.after)
        self._secrets = redactor.secrets_in("".join(parts))
        before, selected, after = redactor.hide_parts(*parts)
        if before + selected + after != redactor.hide("".join(parts)):
            raise TenonError("The selection begins or ends inside a secret. Select the whole line.")
        self._excerpt = replace(excerpt, before=before, selected=selected, after=after)
        root = self._agent.root
        name = self._path.relative_to(root).as_posix() if self._path.is_relative_to(root) else self._path.name
        rules = redactor.hide(short_rules(self._path, bounds))
        prompts = [redactor.hide(prompt) for prompt in self._prompts]
        # A secret that the model has moved may no longer be recognised by its surroundings.
        for placeholder, value in self._secrets.items():
            last_attempt = last_attempt.replace(value, placeholder)
        return request_for(redactor.hide(name), self._excerpt, rules, prompts, redactor.hide(last_attempt))

    def _proposal_in(self, reply: ModelReply) -> Proposal:
        if reply.stop == "length":
            raise TenonError(CUT_OFF)
        if reply.stop == "refusal":
            reason = f" ({one_line(reply.explanation, 300)})" if reply.explanation else ""
            raise TenonError(f"The model refused{reason}. Reword the instruction.")
        written = "".join(block.text for block in reply.blocks if isinstance(block, Text))
        if len(written) > _LONGEST_REPLY:
            raise TenonError(f"The model wrote over {_LONGEST_REPLY:,} characters. Ask for that in a task.")
        text, note = new_text_in(with_line_end(written), self._excerpt)
        text = self._fitted(text)
        if not text.strip():
            raise TenonError("The model wrote no text. Try again, or delete the selection if it should go.")
        _require_no_omission(self._excerpt.selected, text)
        self._require_known_placeholders(text)
        return Proposal(self._target, restore(text, self._secrets), note)

    def _fitted(self, text: str) -> str:
        redactor = self._agent.project.workspace().secrets.redactor
        text = without_instruction(text, redactor.hide(self._prompts[0]))
        keeps_indentation = any(map(_ABOUT_INDENTATION.search, self._prompts))
        return fit(text, self._excerpt, keeps_indentation=keeps_indentation)

    def _require_known_placeholders(self, text: str) -> None:
        for placeholder in PLACEHOLDER.findall(text):
            # A file may hold such text literally, as a test or a manual does.
            if (placeholder in self._target.base) == (placeholder in self._secrets):
                raise TenonError(
                    f"The model cannot write a hidden secret into {self._path.name}. Fill it in yourself."
                )


def require_small(target: Target) -> None:
    size = target.end - target.start
    if size > LONGEST_SELECTION:
        raise UsageError(
            f"The selection has {size:,} characters, and an inline edit takes {LONGEST_SELECTION:,}. "
            "Select less, or ask in a task."
        )


def require_short(instruction: str) -> None:
    if len(instruction) > _LONGEST_INSTRUCTION:
        raise UsageError(
            f"The instruction has over {_LONGEST_INSTRUCTION:,} characters. Shorten it, or ask in a task."
        )


def require_no_secret_file(agent: Agent, path: Path, opened_as: Path) -> None:
    """Refuse a secret file, also behind a link. This reads the disk, so call it in a thread."""
    bounds = Bounds(agent.root, agent.client.other_folders)
    if any(map(bounds.is_secret, (path, opened_as, opened_as.parent.resolve() / opened_as.name))):
        raise UsageError(
            f"{opened_as.name} is a secret file, so it is not sent to the model. Edit it by hand."
        )


def _require_no_omission(selected: str, text: str) -> None:
    kept = set(selected.split("\n")) & set(text.split("\n"))
    try:
        reject_omissions(selected, text)
        # Even if every selected line is there, a placeholder may stand for the text around them.
        reject_omissions("\n".join([*kept, "the text around"]), text)
    except ToolError as error:
        raise TenonError(f"{error.for_user} Try again, or select less.") from None


async def _attempt(model: Model, request: ModelRequest, emit: Emit) -> ModelReply:
    try:
        return await model.reply(request, emit)
    except TransientModelError as failure:
        failure.attempts = min(failure.attempts, _MOST_ATTEMPTS)
        failure.advice = failure.advice or "Try again later."
        raise
    except ContextOverflowError:
        raise TenonError("The selection does not fit the model's window. Select less.") from None
