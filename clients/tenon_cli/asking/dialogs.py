"""Turns what the user types into an answer. The view has already shown what is asked."""

from tenon.core.approvals import Answer, Approval, Decision
from tenon.core.events import QuestionAsked
from tenon_cli.asking.reader import Reader


async def ask_approval(reader: Reader, approval: Approval) -> Answer:
    words: dict[str, Decision] = {"y": "approve", "yes": "approve"}
    choices = "  [y] yes   [n] no   [n REASON] no, and tell the model why"
    if approval.always:
        words |= {"t": "always_task", "f": "always_folder"}
        choices += "\n  [t] always in this task   [f] always in this folder"
    remark = ""
    while True:
        line = (await reader.answer(f"{remark}{choices}\n  Allow? ", keep=False)).strip()
        word, _, reason = line.partition(" ")
        if word.lower().rstrip(",:") in ("n", "no"):
            return Answer("reject", reason.strip())
        # "y but only the first" is no yes.
        if line.lower() in words:
            return Answer(words[line.lower()])
        if line:
            reader.draft.add_line(line)
            remark = "  That was no answer. It is kept for later.\n"


async def ask_question(reader: Reader, question: QuestionAsked) -> str:
    numbered = {str(number): option for number, option in enumerate(question.options, 1)}
    prompt = "  A number, or your own answer: " if numbered else "  Your answer: "
    while True:
        if line := (await reader.answer(prompt, keep=True)).strip():
            return numbered.get(line, line)
