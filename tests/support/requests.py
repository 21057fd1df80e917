"""A recorded request, read in the same way whichever tool format it uses."""

import re
from dataclasses import dataclass

_XML_RESULT = re.compile(r"\[(Result of|Error from) [^\]\n]*\]\n(.*)", re.DOTALL)


@dataclass
class Result:
    text: str
    is_error: bool


@dataclass
class Request:
    body: dict
    headers: dict
    path: str = ""
    hung_up: bool = False  # the client left before the reply's end

    @property
    def key(self):
        return self.headers.get("x-api-key") or self.headers.get("authorization", "").removeprefix("Bearer ")

    @property
    def native(self):
        return bool(self.body.get("tools"))

    @property
    def searches(self):
        """Whether the service's own search tool is declared."""
        return any(tool.get("type", "").startswith("web_search") for tool in self.body.get("tools", ()))

    @property
    def system(self):
        return text_of(self.body.get("system", ""))

    @property
    def messages(self):
        """Without cache marks, which move from one request to the next."""
        return [
            {"role": message["role"], "content": [unmarked(one) for one in blocks_of(message["content"])]}
            for message in self.body["messages"]
        ]

    @property
    def news(self):
        """All the text of the last message, results included."""
        return text_of(self.body["messages"][-1]["content"])

    @property
    def text(self):
        return "\n".join(text_of(message["content"]) for message in self.body["messages"])

    @property
    def results(self):
        """The tool results in the last message."""
        results = []
        for one in blocks_of(self.body["messages"][-1]["content"]):
            if one["type"] == "tool_result":
                results.append(Result(text_of(one["content"]), one.get("is_error", False)))
            elif found := _XML_RESULT.match(one.get("text", "")):
                results.append(Result(found[2], found[1] == "Error from"))
        return results

    @property
    def result(self):
        (only,) = self.results
        return only

    def section(self, heading):
        """The lines under a heading of the last message's environment details, or None."""
        found = re.search(
            rf"^# {re.escape(heading)}[^\n]*\n(.*?)(?=\n\n# |\n</environment_details>)",
            self.news,
            re.DOTALL | re.MULTILINE,
        )
        return found and found[1].split("\n")


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def text_of(content):
    return "\n".join(
        one["text"] if one["type"] == "text" else text_of(one["content"])
        for one in blocks_of(content)
        if one["type"] in ("text", "tool_result")
    )


def unmarked(value):
    return {key: item for key, item in value.items() if key != "cache_control"}
