import assert from "node:assert/strict";
import { test } from "node:test";
import { isFromView } from "../src/chat/messages";

test("the page can run only the listed commands", () => {
  assert.ok(isFromView({ type: "run", command: "tenon.setKey" }));
  assert.ok(!isFromView({ type: "run", command: "tenon.review.accept" }));
});

test("a message of the wrong shape is dropped", () => {
  for (const message of [
    null,
    "ready",
    { type: "toString" },
    { type: "rewind", address: "1 keep" },
    { type: "decide", id: "a" },
  ])
    assert.ok(!isFromView(message), JSON.stringify(message));
});
