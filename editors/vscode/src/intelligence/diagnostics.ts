// Passes on what other extensions report.
import * as vscode from "vscode";
import { isUsers } from "../buffers/documents";
import type { Server } from "../server";
import { plainRange } from "./symbols";

const MOST = 1000; // of one file; errors go first

export async function forward(server: Server, uri: vscode.Uri): Promise<void> {
  if (!isUsers(uri)) return;
  const diagnostics = vscode.languages
    .getDiagnostics(uri)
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
