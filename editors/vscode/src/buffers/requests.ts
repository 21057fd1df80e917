// Keeps the server told of the editor's state, and answers its requests about buffers.
import * as vscode from "vscode";
import { Queue } from "../async";
import { applyNotebookEdits } from "../notebooks/edits";
import type { NotebookBuffers } from "../notebooks/notebookBuffers";
import type { Server } from "../server";
import { readDisk, waitForReload, warnOfMisreading } from "./disk";
import { hasTab, findDocument } from "./documents";
import { applyEdits } from "./serverEdits";
import type { ChangeHistory } from "./changeHistory";
import { followMove } from "./moves";
import { RunningSaves } from "./runningSaves";
import { editorState, onEditorState } from "./editorState";

const REPORT_DELAY_MS = 50;

export function serveBuffers(server: Server, history: ChangeHistory, notebooks: NotebookBuffers): void {
  const saves = new RunningSaves();
  const moves = new Queue(); // The server stops waiting for a move whose late keys find no pause.
  let timer: NodeJS.Timeout | undefined;

  async function report(): Promise<null> {
    clearTimeout(timer);
    timer = undefined;
    notebooks.followTabs();
    await server.notify("tenon/editorState", editorState());
    return null;
  }

  function reportSoon(): void {
    timer ??= setTimeout(() => void report(), REPORT_DELAY_MS);
  }

  server.afterStart(async () => {
    notebooks.reopen();
    await report();
  });

  server.handle("tenon/sync", async () => {
    await notebooks.sync();
    return report();
  });

  server.handle("tenon/applyEdit", async (params) => {
    const buffer = notebooks.get(params.uri);
    if (buffer) return applyNotebookEdits(buffer, params);
    const document = findDocument(params.uri);
    return document ? applyEdits(history, document, params) : { applied: false };
  });

  server.handle("tenon/reload", async ({ uris }) => {
    await Promise.all(uris.map((uri) => (notebooks.get(uri) ? notebooks.waitForReload(uri) : reload(uri))));
    return report();
  });

  server.handle("tenon/willMove", async ({ uri }) => {
    const document = findDocument(uri);
    if (document) await saves.pause(document);
    return null;
  });

  server.handle("tenon/move", async ({ uri, newUri }) => {
    const document = findDocument(uri);
    if (document) saves.resume(document);
    const refused = await moves.add(() =>
      followMove(history, vscode.Uri.parse(uri), vscode.Uri.parse(newUri)),
    );
    return refused ? { refused } : null;
  });

  onEditorState(reportSoon);
  notebooks.onDidChange(reportSoon);
}

async function reload(uri: string): Promise<void> {
  const document = findDocument(uri);
  const disk = document && (await readDisk(document));
  if (!disk) return;
  if (disk.misread && hasTab(uri)) warnOfMisreading(document);
  await waitForReload(document, disk.text);
}
