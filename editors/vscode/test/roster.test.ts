import assert from "node:assert/strict";
import { test } from "node:test";
import { Roster } from "../src/chat/roster";
import type { TaskState } from "../src/protocol";

function rosterOf(...states: Partial<TaskState>[]): Roster {
  const roster = new Roster();
  for (const state of states)
    roster.take({ title: "Title", parent: "", waiting: null, running: true, ...state } as TaskState);
  return roster;
}

const statuses = (roster: Roster): string[] => roster.list().map(({ status }) => status);

test("it lists what runs or waits, but no subagent", () => {
  const roster = rosterOf(
    { taskId: "a" },
    { taskId: "b", waiting: "approval" },
    { taskId: "c", running: false },
    { taskId: "d", parent: "a" },
  );
  assert.deepEqual(statuses(roster), ["running", "waiting"]);
});

test("a failure outlasts the server, and goes once it is seen", () => {
  const roster = rosterOf({ taskId: "a", running: false }, { taskId: "b" });
  assert.equal(roster.failed("a"), "Title");
  roster.stop();
  assert.deepEqual(statuses(roster), ["failed"]);
  roster.seen("a");
  assert.deepEqual(statuses(roster), []);
});
