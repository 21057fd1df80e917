import assert from "node:assert/strict";
import { test } from "node:test";
import type { RosterEntry, TaskState, TaskSummary } from "../../src/protocol";
import { Page } from "./page";

test("the end of a turn offers what fits the task's work", () => {
  const page = new Page();
  const offered = (state: Partial<TaskState>): string[] => {
    page.state({ elsewhere: false, unmerged: false, ...state });
    return page.texts(".result-bar button");
  };
  page.open("a");
  assert.deepEqual(offered({}), []);
  page.receive({ type: "changes", files: [{ path: "a.py", uri: "file:///a.py", summary: "+1" }] });
  assert.deepEqual(offered({ running: true }), []);
  assert.deepEqual(offered({}), ["Review", "Commit…"]);
  assert.deepEqual(offered({ unmerged: true }), ["Merge", "Review", "Discard…"]);
  assert.deepEqual(offered({ parent: "b" }), []);
  assert.deepEqual(offered({ parent: "b", unmerged: true }), ["Merge", "Discard…"]);
  assert.equal(offered({ unmerged: true, conflicts: ["a.py"] })[0], "Resolve");
});

test("a task with unmerged work is listed once", () => {
  const page = new Page();
  const tasks = [
    { taskId: "a", title: "a", status: "running" },
    { taskId: "b", title: "b", status: "done" },
  ] as RosterEntry[];
  const unmerged = ["a", "b", "c"].map(
    (id) => ({ id, title: id, conflicts: id === "c" ? ["x"] : [] }) as TaskSummary,
  );
  page.receive({ type: "others", tasks, unmerged });
  assert.deepEqual(page.texts(".other"), ["Working: a", "Unmerged: b", "In conflict: c"]);
});

test("an edited commit message outlives a failed hook, a second draft and a visit to another task", () => {
  const page = new Page();
  const draft = { type: "commitDraft", taskId: "a", message: "Draft", report: "" } as const;
  page.open("a");
  page.receive(draft);
  page.type("Mine\n\nWhy.", page.find(".commit textarea") as HTMLTextAreaElement);
  page.click("Commit");
  page.receive({ type: "commitEnded", taskId: "a", error: "The hook failed." }, draft);
  page.open("b");
  assert.deepEqual(page.findAll(".commit textarea"), []);
  page.open("a");
  assert.deepEqual(page.texts(".commit .error"), ["The hook failed."]);
  page.click("Commit");
  const sent = { type: "commit", taskId: "a", message: "Mine\n\nWhy." };
  assert.deepEqual(page.posted, [sent, sent]);
  page.receive({ type: "commitEnded", taskId: "a", error: "" });
  assert.deepEqual(page.findAll(".commit textarea"), []);
});
