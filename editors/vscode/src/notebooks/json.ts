// A notebook's JSON, and how to write it so that it differs from its file only where the notebook does.
import { isDeepStrictEqual } from "node:util";

export type JsonObject = Record<string, unknown>;
/** The format allows a text to be one string, or a list of its lines. */
export type Multiline = string | string[];

export interface CellJson extends JsonObject {
  cell_type: string;
  id?: string;
  source: Multiline;
  metadata?: JsonObject;
  attachments?: JsonObject;
  execution_count?: number | null;
  outputs?: JsonObject[];
}

export interface NotebookJson extends JsonObject {
  cells: CellJson[];
  metadata?: JsonObject;
}

export function joinLines(text: Multiline): string {
  return typeof text === "string" ? text : text.join("");
}

export function asLines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

/** Returns undefined if the text is not a notebook. */
export function parseNotebook(text: string): NotebookJson | undefined {
  try {
    const notebook = JSON.parse(text) as NotebookJson;
    return notebook.cells.every((cell) => typeof joinLines(cell.source) === "string") ? notebook : undefined;
  } catch {
    return undefined;
  }
}

/** Returns the text that VS Code's own save writes. */
export function asVsCodeSaves(notebook: NotebookJson, fileText: string): string {
  return `${JSON.stringify(withSortedKeys(notebook), undefined, indentOf(fileText))}\n`;
}

/**
 * Returns the notebook in the layout of its file, and the file's very text if they hold the same.
 * The server merges and undoes by lines, so the first key must not change every line.
 */
export function inLayoutOf(notebook: NotebookJson, fileText: string): string {
  const file = parseNotebook(fileText);
  if (!file) return asVsCodeSaves(notebook, fileText);
  const cells = notebook.cells.map((cell, index) => {
    const stored =
      file.cells.find(({ id }) => id !== undefined && id === cell.id) ??
      file.cells.find(({ source }) => joinLines(source) === joinLines(cell.source)) ??
      file.cells[index];
    return inKeyOrderOf(stored ?? {}, cell);
  });
  const metadata = isOnlyGuessed(notebook.metadata, file.metadata) ? file.metadata : notebook.metadata;
  const whole = { ...inKeyOrderOf(file, { ...notebook, metadata, cells: [] }), cells };
  if (isDeepStrictEqual(whole, file)) return fileText;
  const text = JSON.stringify(whole, undefined, indentOf(fileText)) + (fileText.endsWith("\n") ? "\n" : "");
  return fileText.includes("\r\n") ? text.replaceAll("\n", "\r\n") : text;
}

/** Returns whether two values differ at most in the order of keys, and in how a text is split into lines. */
export function sameContent(first: unknown, second: unknown): boolean {
  return isDeepStrictEqual(comparable(first), comparable(second));
}

/** Puts the fields of `live` in the order of `stored`, with the stored value wherever that holds the same. */
function inKeyOrderOf(stored: JsonObject, live: JsonObject): JsonObject {
  const keys = new Set([...Object.keys(stored), ...Object.keys(live).toSorted()]);
  const result: JsonObject = {};
  for (const key of keys) {
    if (live[key] === undefined) continue;
    result[key] = sameContent(stored[key], live[key]) ? stored[key] : withSortedKeys(live[key]);
  }
  return result;
}

/** VS Code names a language on opening a notebook that names none. */
function isOnlyGuessed(live: JsonObject = {}, stored: JsonObject = {}): boolean {
  const namesNone = !stored.kernelspec && !stored.language_info;
  return namesNone && sameContent(live, { ...stored, language_info: live.language_info });
}

function comparable(value: unknown): unknown {
  if (Array.isArray(value))
    return value.every((item) => typeof item === "string") ? value.join("") : value.map(comparable);
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, comparable(item)]));
}

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).toSorted();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}

function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null;
}

function indentOf(fileText: string): string {
  return /^\s*\{\r?\n([ \t]+)/.exec(fileText)?.[1] ?? " ";
}
