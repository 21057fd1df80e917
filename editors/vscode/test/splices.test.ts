import assert from "node:assert/strict";
import { test } from "node:test";
import { differencesOf, invertSplices, rebaseEdits, offsetsIn, applySplices } from "../src/buffers/splices";

test("inverted splices give the first text back", () => {
  const splices = [
    { start: 0, end: 3, text: "1" },
    { start: 4, end: 4, text: "and " },
  ];
  assert.equal(applySplices("one two", splices), "1 and two");
  assert.equal(applySplices("1 and two", invertSplices("one two", splices)), "one two");
});

test("a guarded edit moves past a change above it, and is given up when one reaches it", () => {
  const edit = { start: 10, end: 12, text: "x", from: 8, to: 14 };
  const typed = (offset: number): unknown =>
    rebaseEdits([edit], [[{ start: offset, end: offset, text: "ab" }]]);
  assert.deepEqual(typed(7), [{ start: 12, end: 14, text: "x", from: 10, to: 16 }]);
  assert.deepEqual([typed(8), typed(14), typed(15)], [undefined, undefined, [edit]]);
});

test("a spot past an end means that end", () => {
  const spots = [
    { line: 0, character: 9 },
    { line: 1, character: 1 },
    { line: 5, character: 0 },
  ];
  assert.deepEqual(spots.map(offsetsIn("ab\r\ncd")), [2, 5, 6]);
});

test("differences leave the lines between them alone, and split no character or line end", () => {
  assert.deepEqual(differencesOf("a = 1\nsame\nb = 1", "a = 2\nsame\nb = 3"), [
    { start: 4, end: 5, text: "2" },
    { start: 15, end: 16, text: "3" },
  ]);
  const texts = ["", "a", "a\r\n", "a\r\n\r\nb\r\n", "b\r\n\r\na", "😀", "😁\r\n😀", "x\r\na\r\nb\r\ny"];
  for (const before of texts)
    for (const after of texts) {
      const splices = differencesOf(before, after);
      assert.equal(applySplices(before, splices), after);
      for (const { text } of splices) assert.doesNotMatch(text, /^\n|\r$|\p{Surrogate}/u);
    }
});
