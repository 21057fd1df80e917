import re
from typing import ClassVar

from pydantic import Field

from tenon.text.search_replace import ReplaceResult, apply_diff
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.passage_edits import edit_passages
from tenon.tools.proposals import Edit
from tenon.tools.secret_placeholders import refuse_damage, with_real_values

_JSON_LINE = re.compile(r'SEARCH\s+[{\[]?\s*"')


class Args(ToolArguments):
    FILE_TEXT = ("diff",)
    OTHER_NAMES: ClassVar = {"replace_all": "all"}

    path: str = Field(min_length=1)
    diff: str = Field(description="One or more blocks.")
    all: bool = Field(False, description="Replace every occurrence of each SEARCH, even part of a line.")


@tool("edit", "Edit {path}", ToolFlag.ESSENTIAL | ToolFlag.SHARES_A_REVIEW | ToolFlag.EDIT_FORMAT)
async def replace_in_file(args: Args, context: ToolContext) -> Edit:
    """Change a file with blocks like this one. All apply, or none.
    <<<<<<< SEARCH
    whole lines as in the file, without line numbers, just enough to be unique
    =======
    the new lines
    >>>>>>> REPLACE"""
    path = context.files.resolve(args.path)
    current = (await context.files.read(path)).text
    diff = await with_real_values(args.diff, path, current, context)

    def replace(text: str) -> ReplaceResult:
        replaced = apply_diff(text, diff, everywhere=args.all)
        if args.all:
            refuse_damage(text, replaced.text, diff, context)
        return replaced

    may_quote_json = bool(_JSON_LINE.search(diff))
    return await edit_passages(
        path, current, replace, context, everywhere=args.all, may_quote_json=may_quote_json
    )
