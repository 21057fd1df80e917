"""The fields at the top of a Markdown file, in the loose YAML that other agents accept."""

import re

from tenon.text.line_ends import with_line_end

Fields = dict[str, str | list[str]]

_BLOCK = re.compile(r"\A\s*---[ \t]*\n(.*?\n)??---[ \t]*(?:\n|\Z)", re.DOTALL)
_UNCLOSED = re.compile(r"\A---[ \t]*\n[\w-]+:")
_FIELD = re.compile(r"^([A-Za-z][\w-]*)[ \t]*:(.*(?:\n(?![A-Za-z][\w-]*[ \t]*:|#).*)*)", re.MULTILINE)
_ITEM = re.compile(r"""(?:\{[^}]*\}|\([^)]*\)|[^\s,"'])+""")


def split_front_matter(text: str) -> tuple[Fields, str]:
    """Return the fields and the body. Raise `ValueError` if the fields never end."""
    text = with_line_end(text).removeprefix("\ufeff")
    block = _BLOCK.match(text)
    if not block:
        if _UNCLOSED.match(text):
            raise ValueError("its front matter has no closing ---")
        return {}, text.strip()
    fields = {key: _value(raw) for key, raw in _FIELD.findall(block[1] or "")}
    return fields, text[block.end() :].strip()


def as_text(value: str | list[str]) -> str:
    if not isinstance(value, str):
        value = " ".join(f"[{entry}]" for entry in value)
    return " ".join(value.split())


def as_list(value: str | list[str]) -> list[str]:
    """Split a string at commas and spaces, but not inside `{a,b}` or `Bash(git diff:*)`."""
    if isinstance(value, list):
        return value
    listed = value[1:-1] if value.startswith("[") and value.endswith("]") else value
    return [item for item in _ITEM.findall(listed) if item != "-"]


def _value(raw: str) -> str | list[str]:
    """Parse one field by itself, since `globs: *.ts` or a colon in a sentence is not valid YAML."""
    plain = raw.strip()
    if not plain.startswith(("[", "-", '"', "'", ">", "|")):
        return re.sub(r"^(\S+)\s+#.*", r"\1", plain)
    import yaml

    try:
        value = yaml.load(f"key: {raw}", yaml.BaseLoader)["key"]
    except (yaml.YAMLError, RecursionError):
        return plain
    is_simple = isinstance(value, str) or all(isinstance(entry, str) for entry in value)
    return value if is_simple and isinstance(value, str | list) else plain
