// The HTML of a hunk's new lines and buttons, in the few tags and styles that VS Code's Markdown allows.
import { differenceOf, type Splice } from "../buffers/splices";

// VS Code cuts a Markdown text at 100,000 characters.
const PAGE_LENGTH = 90_000;
// With this much room for their numbers, the new lines begin where the file's own do.
const MIN_DIGITS = 4;

/** A button that runs a command. */
export interface Action {
  label: string;
  command: string;
  args?: (string | number | undefined)[];
  look: "primary" | "secondary" | "link";
}

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"\r\n]/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Returns where each old line differs from its new one, if the hunk has as many of both. */
export function changedWords(removed: string[], added: string[]): Splice[] {
  if (removed.length !== added.length) return [];
  return removed.map((line, index) => differenceOf(line, added[index] ?? ""));
}

/** Returns the new lines, numbered from `firstNumber`, on as many pages as VS Code needs to show them all. */
export function addedLinesHtml(removed: string[], added: string[], firstNumber: number): string[] {
  const words = changedWords(removed, added);
  const digits = Math.max(String(firstNumber + added.length - 1).length, MIN_DIGITS);
  const pages: string[] = [];
  let page = "";
  for (const [index, line] of added.entries()) {
    const start = words[index]?.start ?? 0;
    const end = start + (words[index]?.text.length ?? 0);
    const number = coloured(
      `${String(firstNumber + index).padStart(digits)} `,
      "editorLineNumber-foreground",
    );
    const before = codeHtml(line.slice(0, start));
    const changed = shaded(codeHtml(line.slice(start, end)), "diffEditor-insertedTextBackground");
    const after = codeHtml(line.slice(end));
    const row = number + shaded(`+${before}${changed}${after}`, "diffEditor-insertedLineBackground");
    if (page && page.length + row.length > PAGE_LENGTH) {
      pages.push(page);
      page = "";
    }
    page += `${row}\n`;
  }
  if (page) pages.push(page);
  return pages.map((rows) => `<pre><code>${coloured(rows.trimEnd(), "editor-foreground")}</code></pre>`);
}

export function noteHtml(note: string): string {
  const html = escapeHtml(note).replace(/`([^`]+)`/g, "<code>$1</code>");
  return html && `<p>${html}</p>`;
}

export function actionsHtml(actions: Action[]): string {
  return actions.length ? `<p>${actions.map(actionHtml).join(" &nbsp; ")}</p>` : "";
}

function actionHtml({ label, command, args = [], look }: Action): string {
  const target = `command:${command}?${encodeURIComponent(JSON.stringify(args))}`;
  const text = escapeHtml(label);
  const faces = {
    primary: buttonFace(text, "button-foreground", "button-background"),
    secondary: buttonFace(text, "foreground", "toolbar-activeBackground"),
    link: `<span>${text}</span>`,
  };
  return `<a href="${target}" title="${text}">${faces[look]}</a>`;
}

function buttonFace(html: string, colour: string, background: string): string {
  const style = `color:var(--vscode-${colour});background-color:var(--vscode-${background});border-radius:3px;`;
  return `<span style="${style}">&emsp;${html}&emsp;</span>`;
}

/** Lets a long line wrap between its words, so that the box cuts nothing off. */
function codeHtml(code: string): string {
  return escapeHtml(code).replace(/(?<=\S) +(?=\S)/g, "$&<wbr>");
}

function coloured(html: string, colour: string): string {
  return `<span style="color:var(--vscode-${colour});">${html}</span>`;
}

function shaded(html: string, colour: string): string {
  return html && `<span style="background-color:var(--vscode-${colour});">${html}</span>`;
}
