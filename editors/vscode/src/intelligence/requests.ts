// The server's requests for what the user's language extensions know.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Position } from "../protocol";
import type { Server } from "../server";
import { subscriptions } from "../subscriptions";
import { serveDiagnostics } from "./diagnostics";
import { LanguageSupport } from "./languageSupport";
import { locate, rename } from "./symbols";

export function serveIntelligence(server: Server): void {
  const languages = new LanguageSupport();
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

  serveDiagnostics(server, languages);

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

  subscriptions.push(vscode.workspace.onDidOpenTextDocument((document) => languages.noteOpened(document)));
}

function toPosition({ line, character }: Position): vscode.Position {
  return new vscode.Position(line, character);
}
