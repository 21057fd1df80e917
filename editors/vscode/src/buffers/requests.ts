// Keeps the server told of the editor's state, and answers its requests about buffers.
import * as vscode from "vscode";
import type { Server } from "../server";
import { readDisk, reloaded, warnOfMisreading } from "./disk";
import { hasTab, loaded } from "./documents";
import { applyEdits } from "./edits";
import { followMove } from "./moves";
import { editorState, onEditorState } from "./state";

const REPORT_DELAY_MS = 50;

export function serveBuffers(server: Server): vscode.Disposable {
  let timer: NodeJS.Timeout | undefined;

  async function report(): Promise<null> {
    clearTimeout(timer);
    timer = undefined;
    await server.notify("tenon/editorState", editorState());
    return null;
  }

  server.beforeUse(async () => void (await report()));
  server.handle("tenon/sync", report);

  server.handle("tenon/applyEdit", async ({ uri, sha256, edits }) => {
    const document = loaded(uri);
    return { applied: document !== undefined && (await applyEdits(document, sha256, edits)) };
  });

  server.handle("tenon/reload", async ({ uris }) => {
    await Promise.all(uris.map(reload));
    return report();
  });

  server.handle("tenon/move", async ({ uri, newUri }) => {
    await followMove(vscode.Uri.parse(uri), vscode.Uri.parse(newUri));
    return null;
  });

  return vscode.Disposable.from(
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
