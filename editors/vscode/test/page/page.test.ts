import assert from "node:assert/strict";
import { test } from "node:test";
import type { Approval } from "../../src/protocol";
import { approvalAsked, Page } from "./page";

function ask(page: Page, fields: Partial<Approval>): void {
  page.events(approvalAsked(fields));
}

test("the Enter that ends a composition does not send", () => {
  const page = new Page();
  page.type("にほん");
  page.pressEnter({ isComposing: true });
  page.pressEnter({ keyCode: 229 });
  page.type("日本");
  page.pressEnter();
  assert.deepEqual(page.posted, [{ type: "send", text: "日本", excerpts: [], images: [], texts: [] }]);
  page.events({ type: "turn_started", prompt: "日本" });
  assert.deepEqual(page.texts(".said .words"), ["日本"]);
});

test("a message that the server refuses stays in the input", () => {
  const page = new Page();
  page.type("/undo the rename");
  page.pressEnter();
  page.receive({ type: "sent", error: "/undo takes only all after it.", attached: false });
  assert.deepEqual(page.texts("[role=alert]"), ["/undo takes only all after it."]);
  assert.equal(page.input.value, "/undo the rename");
});

test("what is typed while a message is on its way stays in the input", () => {
  const page = new Page();
  page.type("First.");
  page.pressEnter();
  page.type("First.Second");
  page.receive({ type: "sent", error: "", attached: true });
  assert.equal(page.input.value, "Second");
});

test("the activity shows a long edit's progress, and a silence with the reason for a retry", () => {
  const page = new Page();
  page.state({ running: true, activity: "Writing an edit (500 characters)" });
  assert.deepEqual(page.texts(".activity"), ["Writing an edit (500 characters)…"]);
  page.state({ running: true, activity: "No answer from the model for 5 s", detail: "529: Overloaded" });
  assert.deepEqual(page.texts(".activity"), ["No answer from the model for 5 s: 529: Overloaded"]);
  page.state({ running: true, activity: "Working", activityKind: "working", detail: "Read a.py" });
  assert.deepEqual(page.texts(".activity"), ["Working…"]);
  page.state({ running: false });
  assert.deepEqual(page.texts(".activity"), []);
});

test("a page is asked about", () => {
  const page = new Page();
  ask(page, { effect: "web", subject: "Fetch https://a.test/page" });
  assert.deepEqual(page.texts("[aria-label=Approval] :is(h2, .subject)"), [
    "Allow this web request?",
    "Fetch https://a.test/page",
  ]);
  page.click("Reject");
  assert.deepEqual(page.posted, [{ type: "decide", id: "a", decision: "reject", save: [], reason: "" }]);
  page.events({ type: "approval_settled", id: "a" });
  assert.deepEqual(page.texts("[aria-label=Approval]"), []);
});

test("an edit's card counts each file's lines, tells namesakes apart and leads to the review", () => {
  const page = new Page();
  const hunks = [{ id: 1, line: 1, removed: ["old"], added: ["new", "newer"] }];
  const files = ["api/main.py", "web/main.py", "plot.ipynb"].map((path) => ({ path, uri: "", hunks }));
  const deleted = [{ path: "gone.py", uri: "", hunks }];
  ask(page, { effect: "edit", subject: "Edit", diff: "@@ -1 +1,2 @@\n-old\n+new\n+newer\n", files, deleted });
  const rows = ["main.pyapi+2−1", "gone.pydeleted", "plot.ipynbnotebook", "main.pyweb+2−1"];
  assert.deepEqual(page.texts(".edited-files button"), rows);
  assert.deepEqual(page.texts(".diff"), []);
  page.click("main.pyweb+2−1");
  page.click("Review");
  assert.deepEqual(page.posted, [
    { type: "review", id: "a", path: "web/main.py" },
    { type: "review", id: "a" },
  ]);
});

test("only the button that says so saves files for a command", () => {
  const page = new Page();
  ask(page, { effect: "command", subject: "make", unsaved: ["file:///a.c"], tips: ["Try the sandbox."] });
  assert.deepEqual(page.texts(".card .note:not(.warning)"), ["Try the sandbox."]);
  assert.deepEqual(page.texts(".subject"), ["make"]);
  page.click("Run Without Saving");
  page.click("Save 1 File and Run");
  const saved = page.posted.map((message) => message.type === "decide" && message.save);
  assert.deepEqual(saved, [[], ["file:///a.c"]]);
});

test("an error offers the fixes that the server names", () => {
  const page = new Page();
  page.events({
    type: "turn_ended",
    outcome: "failed",
    error: "No.",
    fixes: ["set_key", "choose_model", "continue"],
  });
  assert.deepEqual(page.texts(".ending button"), ["Set API Key", "Choose Model", "Continue"]);
  assert.deepEqual(page.texts(".ending .primary"), ["Set API Key"]);
  page.click("Set API Key");
  assert.deepEqual(page.posted, [{ type: "run", command: "tenon.setKey" }]);
});

test("a finished plan offers to go ahead, until that has been done", () => {
  const page = new Page();
  page.receive({ type: "mode", mode: "plan" });
  page.state({ planReady: true });
  page.click("Go Ahead");
  assert.deepEqual(page.posted, [{ type: "say", text: "/go" }]);
  page.receive({ type: "mode", mode: "act" });
  page.state({ planReady: false });
  assert.deepEqual(page.texts(".action-bar button"), []);
  assert.deepEqual(page.texts(".mode[aria-pressed=true]"), ["Act"]);
});

test("a reply is drawn the same in pieces as whole", async () => {
  const text = "# Title\n\n1. one\n\n2. two\n\n```python\nprint('hi')\n```\n\nThe **end**.";
  const whole = new Page();
  whole.events({ type: "text", text }, { type: "usage" });
  const pieces = new Page();
  for (const piece of text.match(/.{1,3}/gs) ?? []) {
    pieces.events({ type: "text", text: piece });
    await pieces.nextFrame();
  }
  pieces.events({ type: "usage" });
  assert.equal(pieces.find(".reply").innerHTML, whole.find(".reply").innerHTML);
  assert.deepEqual(whole.texts(".reply .hljs-string"), ["'hi'"]);
});

test("a retry takes back only the reply of its own step", () => {
  const page = new Page();
  page.events({ type: "text", text: "Kept." }, { type: "step_started" }, { type: "text", text: "Dropped." });
  page.events({ type: "retrying" });
  assert.deepEqual(page.texts(".reply p"), ["Kept."]);
});

test("a reply is copied as the Markdown that the model wrote", () => {
  const page = new Page();
  page.events({ type: "text", text: "Use **this**" }, { type: "text", text: ":\n\n- `a`\n" });
  page.click("Copy the reply");
  assert.deepEqual(page.posted, [{ type: "copy", text: "Use **this**:\n\n- `a`" }]);
});

test("backticks mark code in notes and cards, which stays text, but a command keeps its own", () => {
  const page = new Page();
  page.events(
    { type: "notice", level: "info", text: "Set `<img src=x>` first." },
    { type: "question_asked", id: "q", question: "Which?", options: ["Keep `a`"] },
    { type: "tool_started", id: "c", kind: "command", title: "Run echo `date`" },
  );
  assert.deepEqual(page.texts(".transcript code"), ["<img src=x>", "a"]);
  assert.deepEqual(page.texts(".tool .command"), ["Run echo `date`"]);
  assert.deepEqual(page.findAll("img"), []);
});
