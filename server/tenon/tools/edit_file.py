import re
from typing import ClassVar

from pydantic import Field

from tenon.core.errors import ToolError
from tenon.text.search_replace import ReplaceResult, replace_string
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.passage_edits import edit_passages
from tenon.tools.proposals import Edit
from tenon.tools.secret_placeholders import refuse_damage, with_real_values
from tenon.tools.write_to_file import write_to_file

_JSON_START = re.compile(r'\s*[{\[]?\s*"')


class Args(ToolArguments):
    FILE_TEXT = ("old_string", "new_string")
    OTHER_NAMES: ClassVar = {
        "path": "file_path",
        "old_str": "old_string",
        "new_str": "new_string",
        "all": "replace_all",
    }

    file_path: str = Field(min_length=1)
    old_string: str
    new_string: str
    replace_all: bool = False


@tool("edit", "Edit {file_path}", ToolFlag.ESSENTIAL | ToolFlag.SHARES_A_REVIEW | ToolFlag.EDIT_FORMAT)
async def edit_file(args: Args, context: ToolContext) -> Edit:
    """Replace an exact string in a file. Copy old_string without line numbers. It must be unique, unless \
replace_all is set."""
    path = context.files.resolve(args.file_path)
    current = (await context.files.read(path)).text
    if not args.old_string:
        return await _create(args, current, context)
    old = await with_real_values(args.old_string, path, current, context)
    new = await with_real_values(args.new_string, path, current, context)

    def replace(text: str) -> ReplaceResult:
        replaced = replace_string(text, old, new, everywhere=args.replace_all)
        refuse_damage(text, replaced.text, old, context)
        return replaced

    may_quote_json = bool(_JSON_START.match(old))
    return await edit_passages(
        path, current, replace, context, everywhere=args.replace_all, may_quote_json=may_quote_json
    )


async def _create(args: Args, current: str | None, context: ToolContext) -> Edit:
    if current and current.strip():
        raise ToolError(
            f"old_string is empty, which creates a file, but {args.file_path} exists.",
            advice="Quote the text next to the place, or use write_to_file to replace everything.",
        )
    write_args = write_to_file.validate({"path": args.file_path, "content": args.new_string})
    edit = await write_to_file.run(write_args, context)
    assert isinstance(edit, Edit)
    return edit
