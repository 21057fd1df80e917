"""Turns what the user types into an answer. The view has already shown what is asked."""

from tenon.core.approvals import Approval, ApprovalAnswer, Decision
from tenon.core.events import QuestionAsked
from tenon_cli.user_input.reader import InputReader


def choices_for(approval: Approval) -> str:
    always = "\n  [t] always in this task   [f] always in this folder" if approval.always else ""
    return f"  [y] yes   [n] no   [n REASON] no, and tell the model why{always}"


def answer_in(line: str, approval: Approval) -> ApprovalAnswer | None:
    words: dict[str, Decision] = {"y": "approve", "yes": "approve"}
    if approval.always:
        words |= {"t": "always_task", "f": "always_folder"}
    word, _, reason = line.partition(" ")
    if word.lower().rstrip(",:") in ("n", "no"):
        return ApprovalAnswer("reject", reason.strip())
    # "y but only the first" is no yes.
    return ApprovalAnswer(words[line.lower()]) if line.lower() in words else None


async def ask_approval(reader: InputReader, approval: Approval) -> ApprovalAnswer:
    remark = ""
    while True:
        prompt = f"{remark}{choices_for(approval)}\n  Allow? "
        line = (await reader.answer(prompt, keep=False)).strip()
        answer = answer_in(line, approval)
        if answer:
            return answer
        if line:
            reader.draft.add_line(line)
            remark = "  That was no answer. It is kept for later.\n"


async def ask_question(reader: InputReader, question: QuestionAsked) -> str:
    prompt = "  A number, or your own answer: " if question.options else "  Your answer: "
    while True:
        line = (await reader.answer(prompt, keep=True)).strip()
        if line:
            return question.option_for(line)
