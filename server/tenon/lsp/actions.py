"""Code actions. Listing them calls no model and waits for nothing."""

from typing import Any

from lsprotocol import types

from tenon.core.text import one_line
from tenon.lsp.dialogs import choices
from tenon.lsp.session import Session


def waiting_actions(session: Session) -> list[types.CodeAction]:
    """Answers to whatever waits for the user. They are offered in every document."""
    actions = []
    for waiting in session.desk.approvals.values():
        approval = waiting.asked
        for label, decision in choices(approval).items():
            subject = f"allow {approval.always}" if decision.startswith("always") else approval.title
            actions.append(action(f"{label}: {subject}", "tenon.answer", id=approval.id, decision=decision))
    for question in session.desk.questions.values():
        asked = question.asked
        actions += (
            action(f"Answer: {option}", "tenon.answer", id=asked.id, text=option) for option in asked.options
        )
    return actions


def action(title: str, command: str, **argument: Any) -> types.CodeAction:
    title = one_line(title, 300)
    return types.CodeAction(
        title=title, command=types.Command(title=title, command=command, arguments=[argument])
    )
