// Converts between VS Code's cells and those of the Jupyter format. VS Code offers extensions no way to do it.
import * as vscode from "vscode";
import {
  asLines,
  joinLines,
  type CellJson,
  type JsonObject,
  type Multiline,
  type NotebookJson,
} from "./json";

const STREAM = "application/vnd.code.notebook."; // followed by "stdout" or "stderr"
const ERROR = "application/vnd.code.notebook.error";

export function notebookToJson(notebook: vscode.NotebookDocument): NotebookJson {
  const { metadata = {}, nbformat = 4, nbformat_minor = 5 } = notebook.metadata as Partial<NotebookJson>;
  return { cells: notebook.getCells().map(cellToJson), metadata, nbformat, nbformat_minor };
}

export function cellToJson(cell: vscode.NotebookCell): CellJson {
  const { id, attachments, metadata = {}, execution_count = null } = cell.metadata as Partial<CellJson>;
  const source = asLines(cell.document.getText().replaceAll("\r\n", "\n"));
  const shared = { ...(id && { id }), metadata, source };
  if (cell.kind === vscode.NotebookCellKind.Code && cell.document.languageId !== "raw")
    return { ...shared, cell_type: "code", execution_count, outputs: cell.outputs.map(outputToJson) };
  const cell_type = cell.kind === vscode.NotebookCellKind.Markup ? "markdown" : "raw";
  return { ...shared, cell_type, ...(attachments && { attachments }) };
}

export function cellFromJson(cell: CellJson, notebook: vscode.NotebookDocument): vscode.NotebookCellData {
  const { cell_type, source, outputs = [], ...metadata } = cell;
  const kind = cell_type === "markdown" ? vscode.NotebookCellKind.Markup : vscode.NotebookCellKind.Code;
  const language = cell_type === "code" ? languageOf(cell, notebook) : cell_type;
  const data = new vscode.NotebookCellData(kind, joinLines(source), language);
  data.metadata = metadata;
  data.outputs = outputs.map(outputFromJson);
  if (cell.execution_count) data.executionSummary = { executionOrder: cell.execution_count };
  return data;
}

function languageOf(cell: CellJson, notebook: vscode.NotebookDocument): string {
  const own = cell.metadata?.vscode as { languageId?: string } | undefined;
  const whole = notebook.metadata.metadata as { language_info?: { name?: string } } | undefined;
  const usual = notebook.getCells().find((other) => {
    const { cell_type, metadata } = cellToJson(other);
    return cell_type === "code" && !metadata?.vscode;
  });
  return own?.languageId ?? usual?.document.languageId ?? whole?.language_info?.name ?? "python";
}

function outputToJson({ items, metadata: details = {} }: vscode.NotebookCellOutput): JsonObject {
  const [first] = items;
  if (first?.mime === ERROR) {
    const { name, message, stack } = JSON.parse(decoded(first)) as Error;
    const original = details.originalError as JsonObject | undefined;
    const traceback = original?.traceback ?? asLines(stack ?? message);
    return { output_type: "error", ename: name, evalue: message, traceback };
  }
  if (first?.mime.startsWith(`${STREAM}std`)) {
    const text = asLines(items.map(decoded).join(""));
    return { output_type: "stream", name: first.mime.slice(STREAM.length), text };
  }
  const data = Object.fromEntries(items.map((item) => [item.mime, itemToJson(item)]));
  const shared = { data, metadata: (details.metadata as unknown) ?? {} };
  if (details.outputType !== "execute_result") return { ...shared, output_type: "display_data" };
  const execution_count = (details.executionCount as unknown) ?? null;
  return { ...shared, output_type: "execute_result", execution_count };
}

function outputFromJson(output: JsonObject): vscode.NotebookCellOutput {
  const details = {
    outputType: output.output_type,
    executionCount: output.execution_count,
    metadata: output.metadata,
  };
  if (output.output_type === "error") {
    const stack = (output.traceback as string[] | undefined)?.join("\n");
    const error = { name: String(output.ename), message: String(output.evalue), stack };
    const item = vscode.NotebookCellOutputItem.error(error);
    return new vscode.NotebookCellOutput([item], { ...details, originalError: output });
  }
  const data =
    output.output_type === "stream" ? { [STREAM + String(output.name)]: output.text } : (output.data ?? {});
  const items = Object.entries(data).map(([mime, value]) => itemFromJson(mime, value));
  return new vscode.NotebookCellOutput(items, details);
}

function itemToJson(item: vscode.NotebookCellOutputItem): unknown {
  if (isBinary(item.mime)) return Buffer.from(item.data).toString("base64");
  const text = decoded(item);
  if (item.mime.startsWith("text/") || item.mime === "image/svg+xml") return asLines(text);
  try {
    return item.mime.includes("json") ? JSON.parse(text) : text;
  } catch {
    return text; // A kernel may label any text as JSON.
  }
}

function itemFromJson(mime: string, value: unknown): vscode.NotebookCellOutputItem {
  if (mime.includes("json") && !mime.startsWith("text/"))
    return vscode.NotebookCellOutputItem.json(value, mime);
  const bytes = Buffer.from(joinLines(value as Multiline), isBinary(mime) ? "base64" : "utf8");
  return new vscode.NotebookCellOutputItem(bytes, mime);
}

function isBinary(mime: string): boolean {
  return mime.startsWith("image/") && mime !== "image/svg+xml";
}

function decoded(item: vscode.NotebookCellOutputItem): string {
  return Buffer.from(item.data).toString();
}
