import assert from "node:assert/strict";
import { test } from "node:test";
import { asDiff, fitsInLine, inOneLine } from "../src/suggest/preview";

test("a line shows line breaks and spaces, and is never cut inside a character", () => {
  assert.equal(inOneLine("a:\r\n\tb  c"), "a: ⏎ b  c".replaceAll(" ", "\u00a0"));
  assert.equal(inOneLine("😀".repeat(61)), `${"😀".repeat(60)}…`);
});

test("a text fits only if the line shows all of it", () => {
  for (const text of ["", "😀".repeat(60)]) assert.ok(fitsInLine(text));
  for (const text of ["a\r\nb", "a".repeat(61), `${"\t".repeat(15)}a`]) assert.ok(!fitsInLine(text));
});

test("a diff marks only the lines that differ", () => {
  assert.equal(asDiff("a\r\nb\r\nc", "a\nB\nBB\nc"), "```diff\n  a\n- b\n+ B\n+ BB\n  c\n```");
  assert.equal(asDiff("a", "a\na"), "```diff\n  a\n+ a\n```");
});

test("a fence in the code does not end the diff", () => {
  assert.equal(asDiff("```", "```\nx"), "````diff\n  ```\n+ x\n````");
});
