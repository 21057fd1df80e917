// Turns the hunks in a notebook's JSON into changes of its cells. VS Code makes no room between the lines
// of a real cell, so the review lists the cells in a text.
import { splitLines } from "../buffers/splices";
import { joinLines, parseNotebook, type NotebookJson } from "../notebooks/json";
import type { ReviewHunk } from "../protocol";
import type { Block } from "./blocks";

const HEADING = "# ━━━ ";
const UNSEEN = "This also changes outputs or metadata.";

export interface CellListing {
  text: string;
  language: string;
  blocks: Block[];
}

/** Returns undefined if the JSON has to be shown: it is no notebook, or no cell's source changes. */
export function listChangedCells(json: string, hunks: ReviewHunk[]): CellListing | undefined {
  const notebook = parseNotebook(json);
  if (!notebook) return undefined;
  const original = cellLines(notebook);
  const jsonLines = splitLines(json);
  const blocks: Block[] = [];
  let cells = original;
  let jsonShift = 0;
  let pending: ReviewHunk[] = [];
  let note = "";
  // The hunks are applied one by one. A block ends where the JSON is whole again and a cell has changed.
  for (const hunk of hunks) {
    const first = hunk.line - 1 + jsonShift;
    jsonLines.splice(first, hunk.lineCount, ...hunk.added);
    jsonShift += hunk.added.length - hunk.lineCount;
    pending.push(hunk);
    const changed = parseNotebook(jsonLines.join("\n"));
    if (!changed) continue;
    const changedCells = cellLines(changed);
    const { start, removed, added } = changedLines(cells, changedCells);
    if (!removed.length && !added.length) {
      note = UNSEEN;
      continue;
    }
    const line = start - (cells.length - original.length) + 1;
    blocks.push({ line, lineCount: removed.length, removed, added, note, ...stateOf(pending) });
    cells = changedCells;
    pending = [];
    note = "";
  }
  const last = blocks.at(-1);
  if (!last || !parseNotebook(jsonLines.join("\n"))) return undefined;
  if (pending.length) {
    const own = hunks.filter(({ id }) => last.hunkIds.includes(id));
    Object.assign(last, stateOf([...own, ...pending]), { note: UNSEEN });
  }
  return { text: numbered(original), language: languageOf(notebook), blocks };
}

/** Lists the cells of a notebook that is created or deleted whole. */
export function listCells(json: string): Omit<CellListing, "blocks"> | undefined {
  const notebook = parseNotebook(json);
  return notebook && { text: numbered(cellLines(notebook)), language: languageOf(notebook) };
}

function stateOf(hunks: ReviewHunk[]): Pick<Block, "hunkIds" | "touched" | "verdict"> {
  const verdict = hunks[0]?.verdict ?? null;
  return {
    hunkIds: hunks.map(({ id }) => id),
    touched: hunks.some(({ touched }) => touched),
    verdict: hunks.every((hunk) => hunk.verdict === verdict) ? verdict : null,
  };
}

/** The headings have no numbers yet, since a new cell would change all that follow it. */
function cellLines({ cells }: NotebookJson): string[] {
  return cells.flatMap((cell) => [
    `${HEADING}Cell, ${cell.cell_type}`,
    ...splitLines(joinLines(cell.source)),
    "",
  ]);
}

function numbered(lines: string[]): string {
  let number = 0;
  return lines.map((line) => (isHeading(line) ? line.replace("Cell", `Cell ${++number}`) : line)).join("\n");
}

function isHeading(line: string | undefined): boolean {
  return line?.startsWith(`${HEADING}Cell, `) ?? false;
}

function changedLines(
  before: string[],
  after: string[],
): { start: number; removed: string[]; added: string[] } {
  const shorter = Math.min(before.length, after.length);
  let start = 0;
  while (start < shorter && before[start] === after[start]) start++;
  // A cell that comes or goes takes its own heading along, and not that of the next cell.
  const extra = Math.abs(before.length - after.length);
  const longer = before.length > after.length ? before : after;
  if (extra && isHeading(longer[start - 1]) && isHeading(longer[start - 1 + extra])) start--;
  let tail = 0;
  while (tail < shorter - start && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  const removed = before.slice(start, before.length - tail);
  return { start, removed, added: after.slice(start, after.length - tail) };
}

function languageOf({ metadata }: NotebookJson): string {
  const info = metadata?.language_info as { name?: string } | undefined;
  return info?.name ?? "python";
}
