"""An error is written for the model. The user gets what happened, without the model's next step."""

import re

from tenon.core.errors import ToolError

_SENTENCE_END = re.compile(r"(?<=[.?])\s+(?=[A-Z])")
_ADVICE = re.compile(
    r"(?:Use|Try|Ask|Read|Send|Give|Make|Go|Look|Find|Check|Put|Write|To|Do|If|Answer|Choose|Add|Copy|Convert"
    r"|Start|Move|Delete|Set|Both|Its tools|The tools)\b"
)


def for_the_user(error: ToolError) -> str:
    first, *rest = _SENTENCE_END.split(str(error).partition("\n")[0])
    return error.for_user or " ".join([first, *(one for one in rest if not _ADVICE.match(one))])
