import assert from "node:assert/strict";
import { test } from "node:test";
import { TaskRoster } from "../src/chat/taskRoster";

test("a failure outlasts the server, and goes once it is seen", () => {
  const roster = new TaskRoster();
  const failed = { taskId: "a", title: "Title", status: "failed" } as const;
  roster.update([failed, { taskId: "b", title: "Title", status: "running" }]);
  roster.serverStopped();
  roster.update([{ taskId: "c", title: "Title", status: "done" }]);
  assert.deepEqual(roster.entries, [failed]);
  roster.viewed("a");
  assert.deepEqual(roster.entries, []);
});
