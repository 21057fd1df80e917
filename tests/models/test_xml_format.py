import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenon.core.events import TextDelta, ThinkingDelta
from tenon.core.messages import ToolSpec
from tenon.models.xml.format import ParsedCall, XmlParser, describe_tools, render_call
from tenon.models.xml.tokens import TokenStream

SCHEMA = {
    "properties": {"path": {"type": "string", "description": "The file."}, "limit": {"type": "integer"}},
    "required": ["path"],
}
TOOLS = [ToolSpec("read_file", "Read a file.", SCHEMA), ToolSpec("write_to_file", "Write a file.")]
READ = "<read_file>\n<path> a.py </path>\n</read_file>"
READ_CALL = ParsedCall("read_file", {"path": "a.py"})
WRITE = render_call("write_to_file", {"path": "b.md", "content": "hi\n"})
WRITE_CALL = ParsedCall("write_to_file", {"path": "b.md", "content": "hi\n"})


def parse_chunks(chunks):
    parser = XmlParser(TOOLS)
    events = [event for chunk in chunks for event in parser.feed(chunk)] + parser.finish()
    said, thought = (
        "".join(e.text for e in events if isinstance(e, kind)) for kind in (TextDelta, ThinkingDelta)
    )
    return said, thought, parser.calls


def parse(reply):
    whole = parse_chunks([reply])
    assert parse_chunks(reply) == whole
    return whole


@pytest.mark.parametrize("order", [("path", "content"), ("content", "path"), ("path", "content", "lines")])
@pytest.mark.parametrize(
    "content",
    [
        "",
        "\n\n  x &amp; <![CDATA[y]]>\r\n",
        "<content>\nx\n</content>\n<path>y</path>\n",
        "a\n</content>\nb\n</write_to_file>\nc",
        "a\n</content>\n</write_to_file>\nb\n",
        'END = "</content></write_to_file>"\n',
        'START = "<write_to_file><path>p</path><content>"\n',
        f"Like so:\n{WRITE}\n{READ}\nand\n{WRITE}\n",
        "```\n<thinking>\n`",
    ],
)
def test_content_arrives_as_sent(content, order):
    arguments = {name: content if name == "content" else "x" for name in order}
    reply = f"Before\n{render_call('write_to_file', arguments)}\nAfter\n{WRITE}{READ}"
    calls = [ParsedCall("write_to_file", arguments), WRITE_CALL, READ_CALL]
    assert parse(reply) == ("Before\n\nAfter\n", "", calls)


def test_one_crlf_is_dropped():
    assert parse(WRITE.replace("\n", "\r\n"))[2][0].arguments == {"path": "b.md", "content": "hi\r\n"}


@pytest.mark.parametrize(
    "prose",
    [
        f"```xml\n{WRITE}\n```",
        f"~~~\r\n{WRITE}\r\n~~~\r",
        f"````\n```\n{WRITE}\n```\n````",
        f"1. ```xml\n   {WRITE}\n   ```",
        f"Try `{WRITE}` or ``<read_file><path>`</path></read_file>``",
        "```inline``` and a stray ` tick",
        "I could use <write_to_file> or <read_file>",
        "<write_to_file> is for new files.",
        "I use <thinking> tags when a < b.",
        "<div>\n<b>bold</b>\n</div>",
        "<build_config>\n<a><b>1</b></a>\n</build_config>",
    ],
)
def test_prose_stays_prose_and_the_next_call_runs(prose):
    assert parse(f"{prose}\n{READ}") == (f"{prose}\n", "", [READ_CALL])


@pytest.mark.parametrize("tag", ["think", "thinking"])
@pytest.mark.parametrize("lead", ["", "Well. "])
def test_calls_in_thinking_do_not_run(tag, lead):
    thought = f"Maybe `</{tag}>`\n{WRITE}"
    assert parse(f"{lead}<{tag}>{thought}</{tag}>{READ}") == (lead, thought, [READ_CALL])


def test_an_unknown_tool_is_listed():
    assert parse("<open_url>\n<url>u</url>\n</open_url>") == ("", "", [ParsedCall("open_url", {"url": "u"})])


@pytest.mark.parametrize(
    ("reply", "hint"),
    [
        ("<read_file><path>a</read_file>", "</path>"),
        ("<read_file><path>a</path>", "</read_file>"),
        ("<read_file>a</read_file>", "outside a parameter"),
        ("<read_file><path>a</path><path>b</path></read_file>", "twice"),
    ],
)
def test_a_malformed_call_has_a_fault_and_spares_the_next(reply, hint):
    broken, following = parse(f"{reply}\n{READ}")[2]
    assert hint in f"{broken.fault} {broken.fault_advice}"
    assert following == READ_CALL


@pytest.mark.parametrize("tag", ["</content>", "</write_to_file>", "</path>"])
def test_an_unclosed_write_does_not_borrow_the_end_of_the_next(tag):
    assert parse(f"{WRITE.replace(tag, '')}\nThen\n{WRITE}")[2][0].fault


def test_a_reply_cut_anywhere_runs_nothing():
    reply = render_call("write_to_file", {"path": "p", "content": f"<content>x</content>\n{WRITE}\nend\n"})
    for cut in range(len("<write_to_file>"), len(reply)):
        said, _, [call] = parse_chunks([reply[:cut]])
        assert call.fault and not said


def test_prose_and_progress_stream():
    parser = XmlParser(TOOLS)
    assert parser.feed("Sure <write_to") == [TextDelta("Sure ")]
    assert parser.feed("_file><content>abc") == []
    assert parser.open_call == ("write_to_file", len("<write_to_file><content>abc"))
    parser.feed("</content></write_to_file>\n")
    assert parser.open_call is None


NAMES = ["read_file", "write_to_file", "path", "content", "think", "thinking", "no_such"]
PIECES = [f"<{slash}{name}>" for name in NAMES for slash in ("", "/")]
PIECES += [READ, WRITE, "<write_to_file><content>", "</content></write_to_file>", "```", "~~~"]
PIECES += list('`~<>/"x \r\n\n')


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.integers(2, 25))
def test_chunk_boundaries_do_not_change_the_parse(reply, size):
    assert parse_chunks(reply[at : at + size] for at in range(0, len(reply), size)) == parse(reply)


@pytest.mark.parametrize("start", ["", "<write_to_file><content>", WRITE])
@pytest.mark.parametrize(
    "unit",
    ["x <think> ", "<a_b>\n", "<read_file> x\n", "</content><a>", "x ``` ", "</content></write_to_file>\n"],
)
def test_work_grows_in_step_with_the_reply(start, unit, monkeypatch):
    reads, at = [], TokenStream.at
    monkeypatch.setattr(TokenStream, "at", lambda tokens, index: reads.append(index) or at(tokens, index))
    parse_chunks([start, *[unit] * 500])
    assert 500 <= len(reads) < 500 * 30


def test_tools_are_described_from_their_schema():
    assert "## read_file\nRead a file.\n- path: The file.\n- limit? (integer)\n" in describe_tools(TOOLS)


def test_other_values_are_rendered_as_json():
    assert render_call("t", {"a": ["是"], "b": True, "c": None}) == '<t>\n<a>["是"]</a>\n<b>true</b>\n</t>'
