import assert from "node:assert/strict";
import { test } from "node:test";
import { fileLink } from "../src/chat/fileLinks";

test("a link names a file and a line", () => {
  for (const [link, path, line] of [
    ["a.py", "a.py", 1],
    ["a.py:12", "a.py", 12],
    ["src/a.py:12:4", "src/a.py", 12],
    ["src/a.py#L3-L9", "src/a.py", 3],
    ["my%20notes.md#usage", "my notes.md", 1],
    ["file:///p/a.py:2", "/p/a.py", 2],
    ["file:///C:/p/a.py", "C:/p/a.py", 1],
  ] as const)
    assert.deepEqual(fileLink(link), { path, line }, link);
});

test("other schemes, other machines and broken links name no file", () => {
  for (const link of [
    "command:tenon.restart",
    "javascript:void(0)",
    "file://host/a",
    "//host/a",
    "%5C%5Chost",
    "#top",
    "%E0",
  ])
    assert.equal(fileLink(link), undefined, link);
});
