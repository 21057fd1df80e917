// How an offered edit reads: in the one line that a decoration can hold, and in full.
import { splitLines } from "../buffers/splices";

const MAX_LENGTH = 60; // characters; more would run out of the window
const SPACE = "\u00a0"; // A decoration collapses the ordinary one.

/** Returns whether the line shows all of the new text, and as it will be laid out. */
export function fitsInLine(text: string): boolean {
  return !text.includes("\n") && displayedCharacters(text).length <= MAX_LENGTH;
}

export function inOneLine(text: string): string {
  const characters = displayedCharacters(text);
  const shown = characters.length > MAX_LENGTH ? [...characters.slice(0, MAX_LENGTH), "…"] : characters;
  return shown.join("").replaceAll(" ", SPACE);
}

function displayedCharacters(text: string): string[] {
  return [...text.replace(/\r?\n[ \t]*/g, " ⏎ ").replaceAll("\t", "    ")];
}

/** Returns Markdown for the change of some whole lines. */
export function asDiff(before: string, after: string): string {
  const removed = splitLines(before);
  const added = splitLines(after);
  const above: string[] = [];
  const below: string[] = [];
  while (removed.length && removed[0] === added[0]) {
    above.push(`  ${removed.shift()}`);
    added.shift();
  }
  while (removed.length && removed.at(-1) === added.at(-1)) {
    below.unshift(`  ${removed.pop()}`);
    added.pop();
  }
  const rows = [
    ...above,
    ...removed.map((line) => `- ${line}`),
    ...added.map((line) => `+ ${line}`),
    ...below,
  ];
  // No run of backticks in the code may end the block.
  const runs = rows.join("\n").match(/`+/g) ?? [];
  const fence = "`".repeat(Math.max(2, ...runs.map((run) => run.length)) + 1);
  return [`${fence}diff`, ...rows, fence].join("\n");
}
