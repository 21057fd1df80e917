import assert from "node:assert/strict";
import { test } from "node:test";
import type { ReviewHunk } from "../src/protocol";
import { drawHunks, nearestUndecided } from "../src/review/drawing";

const TEXT = "a\nb\nc\nd\ne\nf\n";

function hunk(line: number, removed: string[], added: string[], rest: Partial<ReviewHunk> = {}): ReviewHunk {
  const lineCount = removed.length;
  return {
    id: line,
    number: line,
    line,
    proposedLine: line,
    lineCount,
    removed,
    added,
    touched: false,
    verdict: null,
    note: "",
    typedLines: [],
    diff: "",
    comment: "",
    ...rest,
  };
}

function hunks(first: Partial<ReviewHunk> = {}): ReviewHunk[] {
  return [hunk(2, ["b"], ["B", "BB"], first), hunk(5, ["e"], ["E"])];
}

test("a drawing has the old lines above the new, and leaves out what was rejected or typed over", () => {
  assert.equal(drawHunks(TEXT, hunks()).text, "a\nb\nB\nBB\nc\nd\ne\nE\nf\n");
  assert.equal(drawHunks(TEXT, hunks({ verdict: "rejected" })).text, "a\nb\nc\nd\ne\nE\nf\n");
  assert.equal(drawHunks(TEXT, hunks({ touched: true })).text, "a\nb\nc\nd\ne\nE\nf\n");
});

test("a drawing is the same whatever the file's line ends", () => {
  assert.deepEqual(drawHunks(TEXT.replaceAll("\n", "\r\n"), hunks()), drawHunks(TEXT, hunks()));
});

test("the cursor is on the nearest undecided hunk, in the file and in its review", () => {
  const { blocks } = drawHunks(TEXT, hunks());
  assert.equal(nearestUndecided(blocks, 3, "review")?.line, 2);
  assert.equal(nearestUndecided(blocks, 3, "file")?.line, 5);
  assert.equal(nearestUndecided(drawHunks(TEXT, hunks({ verdict: "accepted" })).blocks, 1, "file")?.line, 5);
});

test("each choice of verdicts keeps the lines that the drawing shows for it", () => {
  // The last line has moved to the top. tests/agent/test_review.py expects the same texts on disk.
  const { text, blocks } = drawHunks("a\nb\nlong\n", [hunk(1, [], ["long"]), hunk(3, ["long"], [])]);
  const results = { AA: "long\na\nb\n", AR: "long\na\nb\nlong\n", RA: "a\nb\n", RR: "a\nb\nlong\n" };
  for (const [choice, wanted] of Object.entries(results)) {
    const lines = text.split("\n");
    for (const [index, { start, removed, added }] of [...blocks.entries()].toReversed()) {
      if (choice[index] === "A") lines.splice(start, removed);
      else lines.splice(start + removed, added);
    }
    assert.equal(lines.join("\n"), wanted, choice);
  }
});
