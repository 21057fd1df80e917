"""How a plugin's answers to `tenon/diagnose` become reports."""

from types import SimpleNamespace

import pytest

from tenon.core.language_servers import Diagnostic, Report
from tenon.lsp.client import ClientRequestError
from tenon.lsp.plugin.language_servers import EditorLanguageServers

START = {"line": 0, "character": 0}


async def report_on(path, version, answer):
    """The buffer is at version 2. The plugin reports an error and one of Tenon's findings, and answers."""

    async def request(method, params, seconds):
        if answer is None:
            raise ClientRequestError("no answer") from TimeoutError()
        found = [
            {"range": {"start": START, "end": START}, "message": "Wrong", "source": source}
            for source in ("lint", "Tenon review")
        ]
        servers.report_diagnostics({"uri": "uri", "version": version, "diagnostics": found})
        return answer

    document = SimpleNamespace(version=2)
    buffers = SimpleNamespace(
        name="Editor",
        documents={"uri": document},
        document=lambda path: document,
        path_of=lambda uri: path,
        uri=lambda path: "uri",
        tell_watchers=lambda: None,
    )
    servers = EditorLanguageServers(SimpleNamespace(request=request, is_connected=True), buffers)
    return (await servers.diagnose([path], 0))[path]


async def test_a_report_on_the_present_version_counts(tmp_path):
    report = await report_on(tmp_path, 2, {"served": True, "checked": True})
    assert report == Report("checked", (Diagnostic(tmp_path, 1, "error", "Wrong", "lint"),))


@pytest.mark.parametrize(
    ("version", "answer", "report"),
    [
        (1, {"served": True, "checked": True}, Report("checking")),
        (2, {"served": True, "checked": False, "pending": True}, Report("checking")),
        (1, {"served": False, "checked": False}, Report("unserved")),
        (
            2,
            {"served": True, "checked": False, "error": "It crashed."},
            Report("failed", cause="It crashed."),
        ),
        (2, None, Report("failed", cause="Editor did not answer about diagnostics.")),
    ],
)
async def test_nothing_else_passes_for_a_result(tmp_path, version, answer, report):
    assert await report_on(tmp_path, version, answer) == report
