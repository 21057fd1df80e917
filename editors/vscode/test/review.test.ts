import assert from "node:assert/strict";
import { test } from "node:test";
import { actionsHtml, addedLinesHtml, noteHtml } from "../src/diff/html";
import type { ReviewFile, ReviewHunk } from "../src/protocol";
import { blockOf, nearestUndecided } from "../src/review/blocks";
import { layOut } from "../src/review/layout";

function hunk(line: number, removed: string[], added: string[], rest: Partial<ReviewHunk> = {}): ReviewHunk {
  const fields = { id: line, line, lineCount: removed.length, removed, added };
  return { ...fields, touched: false, verdict: null, note: "", ...rest } as ReviewHunk;
}

function notebookFile(hunks: ReviewHunk[], kind = "edit"): ReviewFile {
  return { path: "a.ipynb", kind, hunks } as ReviewFile;
}

const NOTEBOOK = [
  '{"cells": [',
  '{"cell_type": "code",',
  '"execution_count": 1,',
  '"source": ["a = 1\\n", "b = 2"]},',
  '{"cell_type": "code",',
  '"source": ["c = 3"]}',
  "]}",
];

function changesOf(...hunks: ReviewHunk[]): unknown[] {
  const { blocks } = layOut(notebookFile(hunks), NOTEBOOK.join("\r\n"));
  return blocks.map(({ line, removed, added, hunkIds, note }) => [
    line,
    removed,
    added,
    hunkIds,
    note !== "",
  ]);
}

function replace(line: number, ...added: string[]): ReviewHunk {
  return hunk(line, NOTEBOOK.slice(line - 1, line), added);
}

test("the cursor is on the nearest undecided change", () => {
  const last = blockOf(hunk(5, ["e"], ["E"]));
  assert.equal(nearestUndecided([blockOf(hunk(2, ["b"], ["B"])), last], 3)?.line, 2);
  assert.equal(nearestUndecided([blockOf(hunk(2, ["b"], ["B"])), last], 4), last);
  assert.equal(nearestUndecided([blockOf(hunk(2, ["b"], ["B"], { verdict: "accepted" })), last], 2), last);
});

test("a notebook is listed as cells, whether it is edited or created", () => {
  const cells = "# ━━━ Cell 1, code\na = 1\nb = 2\n\n# ━━━ Cell 2, code\nc = 3\n";
  assert.equal(layOut(notebookFile([replace(6, '"source": []}')]), NOTEBOOK.join("\n")).text, cells);
  assert.equal(layOut(notebookFile([hunk(1, [], NOTEBOOK)], "create"), "").text, cells);
});

test("a new cell comes with its heading, and later changes keep their lines", () => {
  const inserted = hunk(5, [], ['{"cell_type": "code",', '"source": ["new"]},']);
  assert.deepEqual(changesOf(inserted, replace(6, '"source": ["c = 4"]}')), [
    [5, [], ["# ━━━ Cell, code", "new", ""], [5], false],
    [6, ["c = 3"], ["c = 4"], [6], false],
  ]);
});

test("hunks that are no notebook apart, or change no source, are decided with their neighbour", () => {
  const opened = replace(4, '"source": ["a = 1\\n", "b = 5"], "metadata": {}');
  assert.deepEqual(changesOf(opened, replace(5, '}, {"cell_type": "code",')), [
    [3, ["b = 2"], ["b = 5"], [4, 5], false],
  ]);
  const counted = replace(3, '"execution_count": 7,');
  assert.deepEqual(changesOf(counted, replace(6, '"source": ["d"]}')), [[6, ["c = 3"], ["d"], [3, 6], true]]);
  assert.deepEqual(changesOf(counted), [[3, counted.removed, counted.added, [3], false]]);
});

test("a long hunk is shown whole, with its line numbers", () => {
  const lines = Array.from({ length: 3000 }, (_, index) => `line${index}`);
  const pages = addedLinesHtml([], lines, 10);
  assert.ok(pages.every((page) => page.length < 100_000));
  const rows = pages.flatMap((page) => page.replace(/<[^>]*>/g, "").split("\n"));
  assert.deepEqual(
    rows.map((row) => row.trim()),
    lines.map((line, index) => `${index + 10} +${line}`),
  );
});

test("a proposal's text cannot become a button", () => {
  const text = '</pre>\n\n<a href="command:tenon.review.accept">[x](command:tenon.review.accept)';
  const html = [...addedLinesHtml([], [text, ""], 1), noteHtml(text)].join("");
  assert.doesNotMatch(html, /<a |\n\s*\n/);
  const button = actionsHtml([{ label: text, command: "a.b", args: [text], look: "link" }]);
  assert.equal(button.match(/<a /g)?.length, 1);
});
