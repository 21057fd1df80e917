import assert from "node:assert/strict";
import { test } from "node:test";
import { spacesToNextStop } from "../src/suggest/indentation";

test("spaces reach the next stop, also after a tab of another width", () => {
  assert.equal(spacesToNextStop("", 4, 4), "    ");
  assert.equal(spacesToNextStop("x = 1", 4, 4), "   ");
  assert.equal(spacesToNextStop("a\tb", 8, 3), "   ");
});
