// The HTML of a hunk's new lines, in the few tags and styles that VS Code's Markdown allows.
import { differenceOf, type Splice } from "../buffers/splices";

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"\r\n]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Returns where each old line differs from its new one, if the hunk has as many of both. */
export function changedWords(removed: string[], added: string[]): Splice[] {
  if (removed.length !== added.length) return [];
  return removed.map((line, index) => differenceOf(line, added[index] ?? ""));
}

export function addedLinesHtml(removed: string[], added: string[]): string {
  const words = changedWords(removed, added);
  const width = added.reduce((widest, line) => Math.max(widest, line.length), 0);
  const rows = added.map((line, index) => {
    const start = words[index]?.start ?? 0;
    const end = start + (words[index]?.text.length ?? 0);
    const before = escapeHtml(line.slice(0, start));
    const changed = coloured("insertedTextBackground", escapeHtml(line.slice(start, end)));
    // The padding makes the lines' colour one block.
    const after = escapeHtml(line.padEnd(width + 1).slice(end));
    return coloured("insertedLineBackground", before + changed + after);
  });
  return `<pre>${rows.join("\n")}</pre>`;
}

function coloured(colour: string, html: string): string {
  return `<span style="background-color:var(--vscode-diffEditor-${colour});">${html}</span>`;
}
