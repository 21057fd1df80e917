import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as v from "valibot";
import { SAVED_DRAFTS } from "../../src/chat/messages";
import type { DraftAttachments, RosterEntry } from "../../src/protocol";
import { approvalAsked, Page } from "./page";

const ASKED = approvalAsked({ id: "x", effect: "command" });

function reasonField(page: Page): HTMLInputElement {
  return page.find("[aria-label='Reason to reject']") as HTMLInputElement;
}

test("a draft and its attachments belong to their task, also after a reload", () => {
  const page = new Page();
  page.open("a");
  page.type("for a");
  const excerpt = { label: "a.py:1", uri: "file:///a.py", firstLine: 1, lastLine: 1, text: "x" };
  page.receive({ type: "excerpt", excerpt });
  page.open(undefined);
  assert.equal(page.input.value, "");
  assert.deepEqual(page.texts(".chip"), []);
  page.type("for a new task");

  const reloaded = new Page(page.saved);
  reloaded.open("a");
  assert.equal(reloaded.input.value, "for a");
  assert.deepEqual(reloaded.texts(".chip"), ["a.py:1"]);
  reloaded.open(undefined);
  assert.equal(reloaded.input.value, "for a new task");
});

test("a draft that was saved without a task belongs to the first one shown", () => {
  const page = new Page({ text: "half a thought", excerpts: [] });
  page.open("a");
  assert.equal(page.input.value, "half a thought");
});

for (const [release, kind] of [
  ["e31d391", "texts"],
  ["67670f7", "excerpts"],
] as const) {
  test(`a draft that release ${release} saved opens with its selection`, () => {
    const stored = readFileSync(`../../tests/fixtures/releases/${release}-draft.json`, "utf8");
    const page = new Page(JSON.parse(stored));
    page.open("a");
    assert.equal(page.input.value, "半分 a thought");
    assert.deepEqual(page.texts(".chip"), ["src/a.ts:3-4"]);
    assert.equal(v.parse(SAVED_DRAFTS, page.saved)[kind]?.[0]?.text, "let a;\nlet b;");
  });
}

test("the extension hears of a draft, so that it opens no task over it", () => {
  const page = new Page();
  assert.equal(page.isDrafting, false);
  page.type("an idea");
  assert.equal(page.isDrafting, true);
  assert.equal(new Page(page.saved).isDrafting, true);
});

test("what is typed after a first message goes with it to the new task", () => {
  const page = new Page();
  page.open(undefined);
  page.type("First.");
  page.pressEnter();
  page.type("First.Second");
  page.open("a");
  page.receive({ type: "sent", error: "", attached: true });
  assert.equal(page.input.value, "Second");
  page.open(undefined);
  assert.equal(page.input.value, "");
});

test("a slash command that opens another task brings up that task's draft", () => {
  const page = new Page();
  page.open(undefined);
  page.type("an idea");
  page.open("a");
  page.type("/new");
  page.pressEnter();
  page.open(undefined);
  page.receive({ type: "sent", error: "", attached: false });
  assert.equal(page.input.value, "an idea");
  page.open("a");
  assert.equal(page.input.value, "");
});

test("a message that comes back goes to the draft of its own task", () => {
  const page = new Page();
  page.open("b");
  page.receive({ type: "takenBack", text: "for a", taskId: "a" });
  assert.equal(page.input.value, "");
  page.open("a");
  assert.equal(page.input.value, "for a");
});

test("a typed reason stays with its approval through another task and a reload", () => {
  const page = new Page();
  page.open("a", ASKED);
  page.type("too risky", reasonField(page));
  page.open("b");
  assert.equal(page.input.value, "");

  const reloaded = new Page(page.saved);
  reloaded.open("a", ASKED);
  assert.equal(reasonField(reloaded).value, "too risky");
  reloaded.click("Reject");
  reloaded.events({ type: "approval_settled", id: "x" });
  assert.deepEqual(reloaded.posted, [
    { type: "decide", id: "x", decision: "reject", save: [], reason: "too risky" },
  ]);
  assert.equal(reloaded.input.value, "");
});

test("a typed reason moves into the input when another window answers", () => {
  const page = new Page();
  page.open("a", ASKED);
  page.type("too risky", reasonField(page));
  const unwatched = new Page(page.saved);

  page.events({ type: "approval_settled", id: "x" });
  unwatched.open("a");

  assert.equal(page.input.value, "too risky");
  assert.equal(unwatched.input.value, "too risky");
});

test("the other tasks are listed with what they need", () => {
  const page = new Page();
  const statuses = ["running", "waiting", "done"];
  const tasks = statuses.map((status) => ({ taskId: status, title: "Tidy up", status }) as RosterEntry);
  page.receive({ type: "others", tasks, unmerged: [] });
  assert.deepEqual(page.texts(".other"), ["Working: Tidy up", "Waiting for you: Tidy up", "Done: Tidy up"]);
  page.click("Done: Tidy up");
  assert.deepEqual(page.posted, [{ type: "show", taskId: "done" }]);
});

test("a background command can be stopped for as long as the state lists it", () => {
  const page = new Page();
  page.state({ background: [{ id: 3, command: "npm run dev" }] });
  page.click("Stop npm run dev");
  assert.deepEqual(page.posted, [{ type: "stop", id: 3 }]);
  page.state({ background: [] });
  assert.deepEqual(page.texts(".command"), []);
});

test("the extension's drafts count unless the page's own are newer, and a key sends no image again", () => {
  const image = { mediaType: "image/png", data: "AAAA" } as const;
  const drafts = { text: "the last words", taskId: "a", savedAt: 2 };
  const stale = new Page({ text: "the last", taskId: "a", savedAt: 1 });
  stale.receive({ type: "drafts", drafts, images: { a: [image] } });
  assert.equal(stale.input.value, "the last words");
  assert.equal(stale.findAll(".chip img").length, 1);
  stale.type("the last words, and more");
  assert.deepEqual(new Set(stale.posted.map(({ type }) => type)), new Set(["saveDrafts"]));
  stale.click("Remove image 1");
  assert.deepEqual(stale.posted.at(-1), { type: "saveImages", images: {} });

  const typedOffline = new Page(stale.saved);
  typedOffline.receive({ type: "drafts", drafts, images: {} });
  assert.equal(typedOffline.input.value, "the last words, and more");
});

test("the title is that of the open task", () => {
  const page = new Page();
  page.state({ title: "Rename `total`" });
  assert.deepEqual(page.texts("header h1"), ["Rename total"]);
  page.open(undefined);
  assert.deepEqual(page.texts("header"), []);
});

test("a message comes back with all that was attached, and is sent again with it", () => {
  const selection = {
    label: "a.py:1",
    uri: "file:///a.py",
    path: "a.py",
    firstLine: 1,
    lastLine: 1,
    text: "x",
  };
  const attachments: DraftAttachments = {
    images: [{ type: "image", mediaType: "image/png", data: "AAAA" }],
    selections: [selection],
    texts: [{ name: "terminal", text: "Failed.", about: "" }],
  };
  const { selections, images, texts } = attachments;
  const page = new Page();
  page.open("a");
  page.receive({ type: "takenBack", text: "Rewound", attachments, taskId: "b" });
  page.events({ type: "message_returned", text: "Blocked", attachments });
  assert.equal(page.findAll(".chip").length, 3);
  page.open("b");
  page.pressEnter();
  assert.deepEqual(page.posted, [{ type: "send", text: "Rewound", excerpts: selections, images, texts }]);
  page.receive({ type: "sent", error: "", attached: true }, { type: "deleted", taskId: "a" });
  assert.deepEqual(page.findAll(".chip"), []);
  assert.doesNotMatch(JSON.stringify(page.saved), /Blocked/);
});
