// Shows the server each open notebook as an ordinary buffer that holds its JSON, unsaved cells included.
import { readFileSync, statSync } from "node:fs";
import * as vscode from "vscode";
import { waitUntil } from "../async";
import { RELOAD_WAIT_MS } from "../buffers/disk";
import {
  allTabs,
  isUnsaved,
  isUnsavedNotebook,
  findDocument,
  findNotebook,
  uriKey,
} from "../buffers/documents";
import { differenceOf } from "../buffers/splices";
import type { Position } from "../protocol";
import type { Server } from "../server";
import { subscriptions } from "../subscriptions";
import { notebookToJson } from "./cells";
import { inLayoutOf, type NotebookJson } from "./json";

const PAUSE_MS = 400; // A notebook with pictures is too large to write out at every key.

/** A notebook as the server last got it. */
export interface NotebookBuffer {
  readonly notebook: vscode.NotebookDocument;
  readonly version: number;
  readonly text: string;
  readonly json: NotebookJson;
  readonly cells: vscode.NotebookCell[];
  readonly file: NotebookFile;
}

interface NotebookFile {
  readonly stamp: string;
  readonly bytes: Buffer;
  readonly text: string;
}

export class NotebookBuffers {
  private readonly buffers = new Map<string, NotebookBuffer>();
  private readonly changed = new WeakSet<vscode.NotebookDocument>();
  private readonly changes = new vscode.EventEmitter<NotebookBuffer>();

  private timer: NodeJS.Timeout | undefined;
  private version = 0;

  readonly onDidChange = this.changes.event;

  constructor(private readonly server: Server) {
    server.isNotebookBuffer = (uri) => this.buffers.has(uri.toString());
    const { workspace } = vscode;
    subscriptions.push(
      workspace.onDidChangeNotebookDocument(({ notebook }) => this.noteChange(notebook)),
      workspace.onDidChangeTextDocument(({ document }) => {
        const notebook = workspace.notebookDocuments.find(({ uri }) => uri.path === document.uri.path);
        if (notebook) this.noteChange(notebook);
      }),
      workspace.onDidSaveNotebookDocument(({ uri }) => {
        this.refresh();
        if (this.get(uri))
          void server.notify("textDocument/didSave", { textDocument: { uri: uri.toString() } });
      }),
    );
  }

  get(uri: vscode.Uri | string): NotebookBuffer | undefined {
    return this.buffers.get(uriKey(uri));
  }

  /** Tells a server that has just started of every open notebook. */
  reopen(): void {
    this.buffers.clear();
    this.followTabs();
  }

  /** Brings every buffer up to date, also of notebooks that a reload restored with unsaved cells. */
  async sync(): Promise<void> {
    for (const { input, isDirty } of allTabs()) {
      if (isDirty && input instanceof vscode.TabInputNotebook && !findNotebook(input.uri))
        await vscode.workspace.openNotebookDocument(input.uri).then(undefined, () => undefined);
    }
    this.refresh();
  }

  refresh(): void {
    this.followTabs();
    for (const buffer of [...this.buffers.values()]) this.update(buffer);
  }

  /** Begins and ends buffers, which costs nothing while no notebook has been opened or closed. */
  followTabs(): void {
    const wanted = vscode.workspace.notebookDocuments.filter(standsForItsFile);
    for (const { notebook } of [...this.buffers.values()])
      if (!wanted.includes(notebook)) this.close(notebook);
    for (const notebook of wanted) if (!this.get(notebook.uri)) this.open(notebook);
  }

  /** Waits until VS Code has read the notebook's changed file, or the user types. */
  async waitForReload(uri: string): Promise<void> {
    await waitUntil(() => {
      this.refresh();
      const buffer = this.get(uri);
      return !buffer || buffer.text === buffer.file.text || isUnsavedNotebook(buffer.notebook);
    }, RELOAD_WAIT_MS);
  }

  private noteChange(notebook: vscode.NotebookDocument): void {
    this.changed.add(notebook);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.refresh(), PAUSE_MS);
  }

  private open(notebook: vscode.NotebookDocument): void {
    const uri = notebook.uri.toString();
    const { version, text } = this.capture(notebook, readFile(notebook.uri));
    if (findDocument(uri)) void this.server.notify("textDocument/didClose", { textDocument: { uri } });
    const textDocument = { uri, languageId: "jupyter-notebook", version, text };
    void this.server.notify("textDocument/didOpen", { textDocument });
  }

  /** A text document of the same file, which the buffer has hidden, takes its place. */
  private close(notebook: vscode.NotebookDocument): void {
    const uri = notebook.uri.toString();
    this.buffers.delete(uri);
    void this.server.notify("textDocument/didClose", { textDocument: { uri } });
    const document = findDocument(uri);
    if (!document) return;
    const { languageId, version } = document;
    const textDocument = { uri, languageId, version, text: document.getText() };
    void this.server.notify("textDocument/didOpen", { textDocument });
  }

  private update(before: NotebookBuffer): void {
    const { notebook } = before;
    const file = readFile(notebook.uri, before.file);
    if (!this.changed.has(notebook) && file === before.file) return;
    const after = this.capture(notebook, file, before);
    if (after.version === before.version) return;
    const { start, end, text } = differenceOf(before.text, after.text);
    const range = { start: positionIn(before.text, start), end: positionIn(before.text, end) };
    void this.server.notify("textDocument/didChange", {
      textDocument: { uri: notebook.uri.toString(), version: after.version },
      contentChanges: [{ range, text }],
    });
    this.changes.fire(after);
  }

  private capture(
    notebook: vscode.NotebookDocument,
    file: NotebookFile,
    before?: NotebookBuffer,
  ): NotebookBuffer {
    this.changed.delete(notebook);
    const json = notebookToJson(notebook);
    const text = inLayoutOf(json, file.text);
    const version = text === before?.text ? before.version : ++this.version;
    const buffer = { notebook, version, text, json, cells: notebook.getCells(), file };
    this.buffers.set(notebook.uri.toString(), buffer);
    return buffer;
  }
}

/** A notebook can be open as text as well. The one with unsaved changes counts, and else the notebook. */
function standsForItsFile(notebook: vscode.NotebookDocument): boolean {
  if (notebook.notebookType !== "jupyter-notebook" || notebook.uri.scheme !== "file") return false;
  const document = findDocument(notebook.uri);
  return isUnsavedNotebook(notebook) || !(document && isUnsaved(document));
}

/** Gives `known` again if the file has not changed. A file that cannot be read counts as empty. */
function readFile(uri: vscode.Uri, known?: NotebookFile): NotebookFile {
  try {
    const { ino, size, mtimeMs } = statSync(uri.fsPath);
    const stamp = `${ino} ${size} ${mtimeMs}`;
    if (stamp === known?.stamp) return known;
    const bytes = readFileSync(uri.fsPath);
    return { stamp, bytes, text: new TextDecoder().decode(bytes) };
  } catch {
    return { stamp: "", bytes: Buffer.alloc(0), text: "" };
  }
}

function positionIn(text: string, offset: number): Position {
  const lines = text.slice(0, offset).split("\n");
  return { line: lines.length - 1, character: lines.at(-1)?.length ?? 0 };
}
