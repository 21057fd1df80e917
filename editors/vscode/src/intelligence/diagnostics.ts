// Passes on what other extensions report.
import * as vscode from "vscode";
import { isUsers, loaded } from "../buffers/documents";
import type { Server } from "../server";
import { plainRange } from "./symbols";
import { askTypeScript, needsAsking } from "./typescript";

const MOST = 1000; // of one file; errors go first

export async function forward(server: Server, uri: vscode.Uri): Promise<void> {
  if (!isUsers(uri)) return;
  const found = await diagnosticsOf(uri);
  // An empty report would pass for a clean file. If none comes, the server tells the model so.
  if (!found) return;
  const diagnostics = found
    .toSorted((one, other) => one.severity - other.severity)
    .slice(0, MOST)
    .map(({ range, message, severity, source, code }) => ({
      range: plainRange(range),
      message,
      severity: severity + 1,
      source,
      code: typeof code === "object" ? code.value : code,
    }));
  await server.notify("tenon/diagnostics", { uri: uri.toString(), diagnostics });
}

async function diagnosticsOf(uri: vscode.Uri): Promise<vscode.Diagnostic[] | undefined> {
  const document = loaded(uri.toString());
  if (!document || !needsAsking(document)) return vscode.languages.getDiagnostics(uri);
  const asked = await askTypeScript(document);
  return asked?.concat(vscode.languages.getDiagnostics(uri).filter(({ source }) => source !== "ts"));
}
