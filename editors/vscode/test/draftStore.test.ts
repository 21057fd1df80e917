import assert from "node:assert/strict";
import { mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { DraftStore } from "../src/chat/draftStore";

const root = mkdtempSync(join(tmpdir(), "drafts-"));
after(() => rmSync(root, { recursive: true }));

test("the next window reads the drafts, and images leave the disk with their message", () => {
  const folder = join(root, "new");
  const drafts = { text: "半分", taskId: "a", parked: { b: { text: "later" } }, savedAt: 5 };
  const images = { a: [{ mediaType: "image/png" as const, data: "AAAA" }] };
  new DraftStore(folder).writeDrafts(drafts);
  new DraftStore(folder).writeImages(images);

  const next = new DraftStore(folder);
  assert.deepEqual(next.readDrafts(), drafts);
  assert.deepEqual(next.readImages(), images);
  next.writeImages({});
  assert.deepEqual(readdirSync(folder), ["drafts.json"]);
});

test("images of version 1 open", () => {
  const stored = '{"version":1,"content":{"a":[{"mediaType":"image/png","data":"AAAA"}]}}';
  writeFileSync(join(root, "images.json"), stored);
  assert.deepEqual(new DraftStore(root).readImages(), { a: [{ mediaType: "image/png", data: "AAAA" }] });
});

test("version 1 opens, and a damaged file counts as empty", () => {
  writeFileSync(join(root, "drafts.json"), '{"version":1,"content":{"text":"kept","taskId":"a"}}');
  writeFileSync(join(root, "images.json"), '{"version":1,"cont');
  assert.deepEqual(new DraftStore(root).readDrafts(), { text: "kept", taskId: "a" });
  assert.deepEqual(new DraftStore(root).readImages(), {});
});
