import assert from "node:assert/strict";
import { test } from "node:test";
import type { StatusResult } from "../../src/protocol";
import { Page } from "./page";

function skip(page: Page, digest: string, line: string): void {
  const untrusted = { digest, summary: "", sections: [{ heading: "Hooks", lines: [line] }] };
  const status: Partial<StatusResult> = { model: "m", mcp: [], untrusted };
  page.receive({ type: "status", status: status as StatusResult });
}

test("the trust card shows text, trusts what it shows, and says when that has changed", () => {
  const page = new Page();
  skip(page, "first", "Stop: echo `a` <b>c</b>");
  assert.deepEqual(page.texts(".trust pre"), ["Stop: echo `a` <b>c</b>"]);
  assert.deepEqual(page.texts(".trust .warning"), []);
  skip(page, "second", "Stop: make");
  assert.deepEqual(page.texts(".trust .warning"), ["They have changed since they were last shown."]);
  page.click("Trust");
  assert.deepEqual(page.posted, [{ type: "trust", digest: "second" }]);
});

test("a trust card that was put off comes back with the next task", () => {
  const page = new Page();
  skip(page, "first", "Stop: make");
  page.click("Not Now");
  assert.deepEqual(page.texts(".trust button"), ["Skipped files need your trust"]);
  page.events({ type: "notice", topic: "untrusted", level: "warning" });
  assert.deepEqual(page.texts(".trust button"), ["Trust", "Not Now"]);
});
