import assert from "node:assert/strict";
import { test } from "node:test";
import {
  differenceAroundCursor,
  mergeCopies,
  mergeTyping,
  type TextAndCursor,
} from "../src/buffers/typingMerge";
import { applySplices, type Splice } from "../src/buffers/splices";

/** A bar marks the cursor. */
const at = (marked: string): TextAndCursor => ({
  text: marked.replace("|", ""),
  cursor: marked.indexOf("|"),
});

function joined(copied: string, late: string, ...changes: Splice[]): unknown {
  const now = changes.reduce((text, change) => applySplices(text, [change]), at(copied).text);
  const steps = changes.map((change) => [change]);
  return mergeTyping(at(copied), at(late), steps, now);
}

test("late keys go before those typed since, and a Backspace since deletes the last of them", () => {
  assert.deepEqual(joined("a| z", "abc| z", { start: 1, end: 1, text: "d" }), { text: "abcd z" });
  assert.deepEqual(joined("a| z", "abc| z", { start: 0, end: 1, text: "" }), { text: "ab z" });
});

test("keys typed after a late click go where the click was", () => {
  assert.deepEqual(joined("|a z", "a z|", { start: 0, end: 0, text: "!" }), at("a z!|"));
});

test("changes elsewhere stay where they are, unless they replaced the late keys' place", () => {
  assert.deepEqual(joined("a z|", "a z!|", { start: 0, end: 0, text: "> " }), { text: "> a z!" });
  assert.equal(joined("a | z", "a b| z", { start: 0, end: 4, text: "" }), undefined);
});

test("two copies are merged around the cursor, unless both changed the same text", () => {
  assert.deepEqual(mergeCopies("a z", at("a z!|"), "a z"), at("a z!|"));
  assert.deepEqual(mergeCopies("a z", at("a z!|"), "abc z"), at("abc z!|"));
  assert.deepEqual(mergeCopies("a z", at("ad| z"), "abc z"), at("abcd| z"));
  assert.deepEqual(mergeCopies("a z", at("ab| z"), "a z."), at("ab| z."));
  assert.equal(mergeCopies("a z", at("a b|z"), ""), undefined);
});

test("the change that moves the cursor reaches from the difference to the cursor", () => {
  assert.deepEqual(differenceAroundCursor("a z", at("a z|")), { start: 3, end: 3, text: "" });
  assert.deepEqual(differenceAroundCursor("a! z.", at("a z|.")), { start: 1, end: 4, text: " z" });
  assert.deepEqual(differenceAroundCursor(".a z!", at(".|a z")), { start: 1, end: 5, text: "a z" });
});
