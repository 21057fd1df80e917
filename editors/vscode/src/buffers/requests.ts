// Keeps the server told of the editor's state, and answers its requests about buffers.
import * as vscode from "vscode";
import type { Server } from "../server";
import { readDisk, reloaded, warnOfMisreading } from "./disk";
import { hasTab, loaded } from "./documents";
import { applyEdits } from "./edits";
import type { History } from "./history";
import { followMove } from "./moves";
import { Pauses } from "./pauses";
import { editorState, onEditorState } from "./state";

const REPORT_DELAY_MS = 50;

export function serveBuffers(server: Server, history: History): vscode.Disposable {
  const pauses = new Pauses();
  let timer: NodeJS.Timeout | undefined;

  async function report(): Promise<null> {
    clearTimeout(timer);
    timer = undefined;
    await server.notify("tenon/editorState", editorState());
    return null;
  }

  server.beforeUse(async () => void (await report()));
  server.handle("tenon/sync", report);

  server.handle("tenon/applyEdit", async (params) => {
    const document = loaded(params.uri);
    return document ? applyEdits(history, document, params) : { applied: false };
  });

  server.handle("tenon/reload", async ({ uris }) => {
    await Promise.all(uris.map(reload));
    return report();
  });

  server.handle("tenon/move", async ({ uri, newUri }) => {
    const refused = await followMove(pauses, vscode.Uri.parse(uri), vscode.Uri.parse(newUri));
    return refused ? { refused } : null;
  });

  return vscode.Disposable.from(
    pauses,
    onEditorState(() => (timer ??= setTimeout(() => void report(), REPORT_DELAY_MS))),
    { dispose: () => clearTimeout(timer) },
  );
}

async function reload(uri: string): Promise<void> {
  const document = loaded(uri);
  const disk = document && (await readDisk(document));
  if (!disk) return;
  if (disk.misread && hasTab(uri)) warnOfMisreading(document);
  await reloaded(document, disk.text);
}
