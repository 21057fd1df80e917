"""Takes a language server through the gate, and into the sandbox, for one turn."""

import asyncio
from collections import defaultdict
from pathlib import Path

from tenon.config.directories import project_dir
from tenon.config.keys import secret_variables
from tenon.config.store import load_store, save_store
from tenon.core.errors import NotAllowed, ToolError
from tenon.policy.action import Action
from tenon.policy.decide import Allow, Refuse
from tenon.policy.gate import PermissionGate, Rejected
from tenon.text.display import literal, one_line
from tenon.tools.actions.launcher import Launcher
from tenon.workspace.language_servers.starter import Asking, Launch, server_environment
from tenon.workspace.language_servers.table import Program, languages
from tenon.workspace.shell.processes import command_environment

BRIEF_WAIT = 45.0  # seconds for which an edit waits for the user's answer

_WARNING = "It may run this project's code. Tenon remembers your answer for this folder."
_ADVICE = "Use search_files, and the project's own checks."


def answers_file(root: Path) -> Path:
    return project_dir(root) / "language_servers.json"


def stored_answers(root: Path) -> dict[str, bool]:
    """Return, by command line, whether the user has allowed a language server in this folder."""
    answers = load_store(answers_file(root)).get("answers")
    return answers if isinstance(answers, dict) else {}


class ServerStarter:
    def __init__(self, launcher: Launcher, gate: PermissionGate) -> None:
        self.languages = languages(launcher.settings)
        self.bounds = launcher.bounds
        self.is_sandboxed = launcher.sandbox is not None
        self._launcher = launcher
        self._gate = gate
        self._task = launcher.task
        self._asking: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._unanswered: set[str] = set()  # command lines that an edit has asked about in vain

    def warn(self, text: str) -> None:
        self._task.owner.warn_once(self._task.redactor.hide(text))

    async def permit(self, program: Program, asking: Asking) -> None:
        action = Action(
            "command",
            f"Start the language server: {literal(program.line)}",
            command=program.line,
            sandbox="reads" if self.is_sandboxed else "",
            is_language_server=True,
            warnings=(_WARNING,),
        )
        root = self._task.workspace.project_root
        not_started = f"The language server `{one_line(program.line)}` was not started"
        async with self._asking[program.line]:
            verdict = await self._gate.verdict(action)
            if isinstance(verdict, Refuse):
                raise NotAllowed(f"{not_started}. {verdict.reason}", advice=_ADVICE)
            if program.language.is_configured:
                return
            is_allowed = stored_answers(root).get(program.line)
            if is_allowed is None and not isinstance(verdict, Allow):
                is_allowed = await self._ask(action, asking, not_started)
            if is_allowed is False:
                raise NotAllowed(f"{not_started}: the user declined it for this folder.", advice=_ADVICE)

    async def launch(self, program: Program) -> Launch:
        launcher = self._launcher
        workspace = self._task.workspace
        folders = workspace.own_servers.folders
        hidden = secret_variables(launcher.settings, launcher.settings.suggest)
        if launcher.sandbox is None:
            return Launch(program.arguments, server_environment(command_environment(hidden), folders))
        try:
            sandboxed = await workspace.sandbox.wrap_server(launcher.sandbox, launcher.settings, self.bounds)
        except OSError as error:
            raise ToolError(f"The language server's sandbox could not be made ({error}).") from None
        inherited = command_environment(hidden | sandboxed.withheld) | sandboxed.environment
        return Launch([*sandboxed.arguments, *program.arguments], server_environment(inherited, folders))

    async def _ask(self, action: Action, asking: Asking, not_started: str) -> bool:
        """Return the user's answer, and remember it. Raise `NotAllowed` if there is none."""
        if not self._task.attended:
            reason = f"{not_started}, since nobody is there to approve it."
            self.warn(f"{reason} Pass --yes, or name it in the `language_servers` setting.")
            raise NotAllowed(reason, advice=_ADVICE, for_user="not approved")
        if asking == "never":
            raise NotAllowed(f"{not_started}: it is not yet approved for this folder.")
        no_answer = NotAllowed(f"{not_started}: the user has not answered.")
        if asking == "briefly" and action.command in self._unanswered:
            raise no_answer
        root = self._task.workspace.project_root
        try:
            async with asyncio.timeout(BRIEF_WAIT if asking == "briefly" else None):
                answer = await self._gate.permit(action, "")
            if answer.decision == "always_task":
                return True  # The task's own rule remembers that.
            is_allowed = True
        except TimeoutError:
            self._unanswered.add(action.command)
            self.warn(f"{not_started}, since the question got no answer. The task goes on without it.")
            raise no_answer from None
        except Rejected:
            self.warn(f"{not_started}. To be asked again, delete {answers_file(root)}.")
            is_allowed = False
        save_store(answers_file(root), {"answers": stored_answers(root) | {action.command: is_allowed}})
        return is_allowed
