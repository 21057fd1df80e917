import assert from "node:assert/strict";
import { test } from "node:test";
import { joinCloseHunks } from "../src/inlineEdit/joinHunks";

const LINES = [..."abcdefghij"];
const FIRST = { line: 1, lineCount: 1, removed: ["a"], added: ["A", "A2"], touched: false };
const NEAR = { line: 4, lineCount: 0, removed: [], added: ["new"], touched: false };
const FAR = { line: 10, lineCount: 1, removed: ["j"], added: [], touched: false };

test("close hunks become one, with the lines between them on both sides", () => {
  const joined = { ...FIRST, lineCount: 3, removed: ["a", "b", "c"], added: ["A", "A2", "b", "c", "new"] };
  assert.deepEqual(joinCloseHunks([FIRST, NEAR, FAR], LINES), [joined, FAR]);
  assert.equal(FIRST.lineCount, 1);
});

test("a hunk that the user has typed in stays apart", () => {
  const hunks = [FIRST, { ...NEAR, touched: true }];
  assert.deepEqual(joinCloseHunks(hunks, LINES), hunks);
});
