// The server's requests for what the user's language extensions know.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Position } from "../protocol";
import type { Server } from "../server";
import { forward } from "./diagnostics";
import { Languages } from "./languages";
import { locate, rename } from "./symbols";

export function serveIntelligence(server: Server): vscode.Disposable {
  const languages = new Languages();
  vscode.workspace.textDocuments.forEach((document) => languages.noteOpened(document));

  async function load(uri: string): Promise<vscode.TextDocument> {
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    await sleep(languages.startingFor(document));
    return document;
  }

  server.handle("tenon/diagnose", async ({ uri }) => {
    const known = loaded(vscode.Uri.parse(uri));
    const document = known ?? (await vscode.workspace.openTextDocument(vscode.Uri.parse(uri)));
    const served = languages.serves(document);
    // A file without problems never gets a report, so this one says how it stands before the edit.
    if (known && served && !languages.startingFor(known)) await forward(server, known.uri);
    return { served };
  });

  server.handle("tenon/navigate", async ({ kind, uri, position }) => {
    const document = await load(uri);
    const answer = await locate(kind, document.uri, at(position));
    return answer.locations.length || languages.serves(document) ? answer : null;
  });

  server.handle("tenon/rename", async ({ uri, position, newName }) => {
    const document = await load(uri);
    try {
      return await rename(document.uri, at(position), newName);
    } catch (error) {
      if (languages.serves(document)) throw error;
      return null;
    }
  });

  server.beforeUse(async () => {
    await Promise.all(vscode.languages.getDiagnostics().map(([uri]) => forward(server, uri)));
  });

  return vscode.Disposable.from(
    vscode.workspace.onDidOpenTextDocument((document) => languages.noteOpened(document)),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris) {
        const document = loaded(uri);
        if (document && vscode.languages.getDiagnostics(uri).length) languages.noteReport(document);
        void forward(server, uri);
      }
    }),
  );
}

function loaded(uri: vscode.Uri): vscode.TextDocument | undefined {
  const wanted = uri.toString();
  return vscode.workspace.textDocuments.find((document) => document.uri.toString() === wanted);
}

function at({ line, character }: Position): vscode.Position {
  return new vscode.Position(line, character);
}
