// Passes on what other extensions report.
import * as vscode from "vscode";
import { isUserFile, findDocument } from "../buffers/documents";
import type { Server } from "../server";
import { plainRange } from "./symbols";
import { askTypeScript, needsTypeScriptRequest } from "./typescript";

const MAX_DIAGNOSTICS = 1000; // of one file; errors go first

export async function forwardDiagnostics(server: Server, uri: vscode.Uri): Promise<void> {
  if (!isUserFile(uri)) return;
  const found = await diagnosticsOf(uri);
  // An empty report would pass for a clean file. If none comes, the server tells the model so.
  if (!found) return;
  const diagnostics = found
    .toSorted((first, second) => first.severity - second.severity)
    .slice(0, MAX_DIAGNOSTICS)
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
  const document = findDocument(uri);
  if (!document || !needsTypeScriptRequest(document)) return vscode.languages.getDiagnostics(uri);
  const asked = await askTypeScript(document);
  return asked?.concat(vscode.languages.getDiagnostics(uri).filter(({ source }) => source !== "ts"));
}
