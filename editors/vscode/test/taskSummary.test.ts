import assert from "node:assert/strict";
import { test } from "node:test";
import { summarize } from "../src/tasks/summary";

test("the status bar counts what needs the user first, and keeps titles out of its text", () => {
  const roster = [
    { title: "$(bug) Fix", status: "running" },
    { title: "Tidy", status: "waiting" },
    { title: "Test", status: "running" },
  ] as const;
  assert.deepEqual(summarize([...roster], ["make watch"]), {
    text: "Tenon: $(bell-dot) 1 waiting $(play-circle) 2 running $(terminal) 1 in the background",
    details: ["Tidy (waiting)", "$(bug) Fix (running)", "Test (running)", "make watch (in the background)"],
  });
});

test("the status bar says nothing while nothing goes on", () => {
  assert.equal(summarize([], []).text, "");
});
