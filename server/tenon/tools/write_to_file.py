import asyncio

from pydantic import Field

from tenon.core.errors import EDIT_TOOL, ToolError
from tenon.text.diffs import keep_line_ends
from tenon.text.line_ends import without_line_end
from tenon.text.omission_detection import reject_omissions
from tenon.tools.declaration import ToolArguments, ToolContext, ToolFlag, tool
from tenon.tools.proposals import Edit, TextChange
from tenon.tools.secret_placeholders import with_real_values
from tenon.workspace.readers.notebooks import EMPTY, as_cells, is_cells, is_notebook, with_cells


class Args(ToolArguments):
    FILE_TEXT = ("content",)

    path: str = Field(min_length=1)
    content: str = Field(description="The whole file, with nothing left out.")


@tool("edit", "Write {path}", ToolFlag.ESSENTIAL | ToolFlag.SHARES_A_REVIEW)
async def write_to_file(args: Args, context: ToolContext) -> Edit:
    """Create a file and its folders, or rewrite a file that you have read whole. For changes, prefer \
{edit_tool}."""
    path = context.files.resolve(args.path)
    current = (await context.files.read(path)).text
    seen = context.seen.get(path)
    content = await with_real_values(args.content, path, current, context)
    if seen and seen.whole and seen.text is not None:
        base: str | None = seen.text
    elif current and current.strip():
        raise ToolError(
            f"{args.path} exists and you have not seen all of it, so it was not written.",
            advice=f"Read it whole first, or change it with {EDIT_TOOL}.",
            for_user=f"Not written: the model has not read all of {args.path}.",
        )
    else:
        base = current
    if is_notebook(path):
        text = await asyncio.to_thread(_as_notebook, base or "", content)
    else:
        text = await asyncio.to_thread(_in_the_style_of, base or "", content)
    return Edit((TextChange(path, base, text, whole=True),))


def _as_notebook(old: str, content: str) -> str:
    """Return a notebook's new text. The model is shown only its cells, so it may not rewrite the JSON."""
    old_cells = as_cells(old)
    if not is_cells(content):
        if old_cells is None:
            return _in_the_style_of(old, content)
        advice = f"Write its cells as read_file shows them, or change it with {EDIT_TOOL}."
    elif old_cells is None and old.strip():
        advice = f"Its JSON is broken, so write JSON, or change it with {EDIT_TOOL}."
    else:
        return with_cells(old if old.strip() else EMPTY, content)
    raise ToolError("The notebook was not written.", advice=advice)


def _in_the_style_of(old: str, new: str) -> str:
    """Keep the file's BOM, line ends and final newline, which the model cannot see in a listing."""
    reject_omissions(old, new)
    if not old.strip() or not new:
        return new
    new = new.removeprefix("\ufeff")
    if old == without_line_end(old):
        new = new.removesuffix("\n").removesuffix("\r")
    elif new == without_line_end(new):
        new += "\n"
    return keep_line_ends(old, new)
