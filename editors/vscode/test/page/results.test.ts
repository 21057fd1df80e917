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

const PASSED = { command: "make test", status: "passed" } as const;

test("a receipt warns unless all is well", () => {
  const page = new Page();
  const ended = { type: "turn_ended", outcome: "done" } as const;
  page.open(
    "a",
    { ...ended, text: "Unchecked." },
    { ...ended, text: "Passed.", checks: [PASSED] },
    { ...ended, text: "Failed.", checks: [PASSED, { ...PASSED, status: "failed" }] },
    { ...ended, text: "Not run.", checks: [{ ...PASSED, status: "not_run" }] },
    { ...ended, text: "A new error.", checks: [PASSED], newErrors: ["a.py:1: error: No."] },
  );
  assert.deepEqual(page.texts(".receipt .pass"), ["Passed."]);
  assert.deepEqual(page.texts(".receipt .warning"), ["Failed.", "Not run.", "A new error."]);
});

test("a later edit marks the newest receipt that names checks, and only in its own task", () => {
  const page = new Page();
  const ended = { type: "turn_ended", outcome: "done" } as const;
  const stale = { type: "notice", level: "info", topic: "stale_receipt", text: "Stale." } as const;
  page.open(
    "a",
    { ...ended, text: "First.", checks: [PASSED] },
    { ...ended, text: "Second.", checks: [PASSED] },
    { ...ended, text: "Third." },
  );
  page.events(stale);
  assert.deepEqual(page.texts(".receipt.stale .note"), ["Second.", "Stale."]);
  page.open("b", stale);
  assert.deepEqual(page.texts(".transcript .note"), ["Stale."]);
});

test("a warning of lost edits goes when they are all back", () => {
  const page = new Page();
  page.open("a", { type: "notice", level: "warning", topic: "lost_edit", text: "Gone." });
  assert.deepEqual(page.texts(".transcript .note"), ["Gone."]);
  page.events({ type: "notice", level: "info", topic: "edits_back", text: "Back." });
  assert.deepEqual(page.texts(".transcript .note"), []);
});

test("changes count as undone only if some were", () => {
  const page = new Page();
  page.state({ canRedo: true, undone: false });
  assert.deepEqual(page.texts(".files summary"), ["No files changed"]);
  page.state({ canRedo: true, undone: true });
  assert.deepEqual(page.texts(".files summary"), ["Changes undone"]);
});

test("the context and the help are drawn as rows", () => {
  const page = new Page();
  const rows = [{ name: "", source: "<b>AGENTS.md</b>", tokens: 1200, detail: "always" }];
  const parts = [{ name: "Rules", tokens: 5000 }];
  const report = { sections: [{ title: "Rules", rows }], used: 5000, window: 200_000, parts, note: "" };
  page.receive({ type: "context", report });
  assert.deepEqual(page.texts(".report h2"), ["5,000 of 200,000 tokens in use", "Rules"]);
  assert.deepEqual(page.texts(".report li > *"), ["Rules", "5,000", "<b>AGENTS.md</b>", "1,200", "always"]);
  page.receive({ type: "help", commands: [{ text: "/go", detail: "Carry out the plan" }] });
  assert.deepEqual(page.texts(".report li > *").slice(-2), ["/go", "Carry out the plan"]);
});
