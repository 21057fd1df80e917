import assert from "node:assert/strict";
import { test } from "node:test";
import { Reopening, REOPENING_MS } from "../src/chat/reopening";
import type { RosterEntry } from "../src/protocol";

const tasks = [{ taskId: "a" } as RosterEntry];

test("a task that a dead tab still watched is opened once it is let go, but not much later", (context) => {
  context.mock.timers.enable({ apis: ["setTimeout"] });
  const reopening = new Reopening();
  assert.equal(reopening.choose({ tasks, reopen: null }), undefined);
  assert.equal(reopening.choose({ tasks, reopen: "a" }), "a");
  context.mock.timers.tick(REOPENING_MS);
  assert.equal(reopening.choose({ tasks, reopen: "a" }), undefined);
});

test("a task that begins after the window opened is not opened", () => {
  const reopening = new Reopening();
  reopening.choose({ tasks: [], reopen: null });
  assert.equal(reopening.choose({ tasks, reopen: "a" }), undefined);
});

test("nothing replaces what the user has before them", () => {
  const reopening = new Reopening();
  reopening.end();
  assert.equal(reopening.choose({ tasks, reopen: "a" }), undefined);
});
