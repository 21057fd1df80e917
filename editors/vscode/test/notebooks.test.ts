import assert from "node:assert/strict";
import { test } from "node:test";
import { inLayoutOf, type CellJson, type NotebookJson } from "../src/notebooks/json";
import { matchCells } from "../src/notebooks/cellMatching";

const cell = (source: string, id?: string): CellJson => ({
  cell_type: "markdown",
  ...(id && { id }),
  metadata: {},
  source: [source],
});
const FILE = `{
  "nbformat": 4,
  "metadata": {},
  "cells": [
    {
      "source": "one",
      "metadata": {},
      "cell_type": "markdown"
    }
  ]
}`.replaceAll("\n", "\r\n");
const opened = (...cells: CellJson[]): NotebookJson => ({
  cells,
  metadata: { language_info: { name: "python" } },
  nbformat: 4,
});

test("a notebook that holds what its file does has the file's very text", () => {
  const escaped = FILE.replace("one", "\\u00e9");
  assert.equal(inLayoutOf(opened(cell("é")), escaped), escaped);
});

test("a changed notebook differs from its file only in that place", () => {
  const wanted = FILE.replace('"one"', '[\r\n        "two"\r\n      ]');
  assert.equal(inLayoutOf(opened(cell("two")), FILE), wanted);
});

test("cells without ids are kept by their text first, and then by their place", () => {
  const before = [cell("a"), cell("b"), cell("c")];
  assert.deepEqual(matchCells(before, [cell("new"), cell("a"), cell("B"), cell("c")]), [undefined, 0, 1, 2]);
  assert.deepEqual(matchCells(before, [cell("c")]), [2]);
});

test("a cell with another id or kind, or out of its order, is made anew", () => {
  const before = [cell("a", "1"), cell("b", "2")];
  assert.deepEqual(matchCells(before, [cell("a", "3"), { ...cell("b", "2"), cell_type: "raw" }]), [
    undefined,
    undefined,
  ]);
  assert.deepEqual(matchCells(before, before.toReversed()), [1, undefined]);
});
