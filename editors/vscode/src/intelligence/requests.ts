// The server's requests for what the user's language extensions know.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { findDocument, findNotebook } from "../buffers/documents";
import type { Position } from "../protocol";
import type { Server } from "../server";
import { subscriptions } from "../subscriptions";
import { forwardDiagnostics } from "./diagnostics";
import { LanguageSupport } from "./languageSupport";
import { locate, rename } from "./symbols";
import { needsTypeScriptRequest } from "./typescript";

const FIRST_CHECK_MS = 2500; // within the time that the server waits for an answer

export function serveIntelligence(server: Server): void {
  const languages = new LanguageSupport();
  const watched = new WeakSet<vscode.TextDocument>(); // those that the agent edits
  vscode.workspace.textDocuments.forEach((document) => languages.noteOpened(document));

  async function load(uri: string, position: Position): Promise<vscode.TextDocument> {
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
    await sleep(languages.startingFor(document));
    // While TypeScript loads a project, it answers from the open files alone. This request waits for it.
    await vscode.commands.executeCommand(
      "vscode.executeTypeDefinitionProvider",
      document.uri,
      toPosition(position),
    );
    return document;
  }

  server.handle("tenon/diagnose", async ({ uri }) => {
    if (findNotebook(uri)) return { served: false }; // Its problems are reported by cell, not for its file.
    const known = findDocument(uri);
    const document = known ?? (await vscode.workspace.openTextDocument(vscode.Uri.parse(uri)));
    const served = languages.serves(document);
    watched.add(document);
    // A file without problems never gets a report, so this one says how it stands before the edit.
    if (needsTypeScriptRequest(document))
      await Promise.race([forwardDiagnostics(server, document.uri), sleep(FIRST_CHECK_MS)]);
    else if (known && served && !languages.startingFor(known)) await forwardDiagnostics(server, known.uri);
    return { served };
  });

  server.handle("tenon/navigate", async ({ kind, uri, position }) => {
    const document = await load(uri, position);
    const answer = await locate(kind, document.uri, toPosition(position));
    return answer.locations.length || languages.serves(document) ? answer : null;
  });

  server.handle("tenon/rename", async ({ uri, position, newName }) => {
    const document = await load(uri, position);
    try {
      return await rename(document.uri, toPosition(position), newName);
    } catch (error) {
      if (languages.serves(document)) throw error;
      return null;
    }
  });

  server.afterStart(async () => {
    await Promise.all(vscode.languages.getDiagnostics().map(([uri]) => forwardDiagnostics(server, uri)));
  });

  subscriptions.push(
    vscode.workspace.onDidOpenTextDocument((document) => languages.noteOpened(document)),
    vscode.workspace.onDidChangeTextDocument(async ({ document, contentChanges }) => {
      if (!contentChanges.length || !watched.has(document) || !needsTypeScriptRequest(document)) return;
      await sleep(0); // TypeScript's extension must hear of the change first.
      await forwardDiagnostics(server, document.uri);
    }),
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris) {
        const document = findDocument(uri);
        if (document && vscode.languages.getDiagnostics(uri).length) languages.noteReport(document);
        void forwardDiagnostics(server, uri);
      }
    }),
  );
}

function toPosition({ line, character }: Position): vscode.Position {
  return new vscode.Position(line, character);
}
