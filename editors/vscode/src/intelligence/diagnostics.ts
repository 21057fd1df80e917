// Passes on what other extensions report, and has files checked when the server asks.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import { openAsOnDisk } from "../buffers/disk";
import { findDocument, findNotebook, hasTab, isUnsaved, isUserFile } from "../buffers/documents";
import type { DiagnoseResult } from "../protocol";
import type { Server } from "../server";
import { subscriptions } from "../subscriptions";
import type { LanguageSupport } from "./languageSupport";
import { plainRange } from "./symbols";
import { isCheckedByTypeScript, TypeScriptChecker } from "./typescript";

const MAX_DIAGNOSTICS = 1000; // of one file; errors go first
const OWN_SOURCES = ["Tenon", "Tenon review"];

export function serveDiagnostics(server: Server, languages: LanguageSupport): void {
  const typescript = new TypeScriptChecker();
  const pulled = new WeakSet<vscode.TextDocument>(); // those that TypeScript has been asked about
  const lastSeen = new Map<string, vscode.Diagnostic[]>();

  async function send(uri: vscode.Uri, found: vscode.Diagnostic[], version?: number): Promise<void> {
    const diagnostics = found
      .toSorted((first, second) => first.severity - second.severity)
      .slice(0, MAX_DIAGNOSTICS)
      .map(plainDiagnostic);
    await server.notify("tenon/diagnostics", { uri: uri.toString(), version, diagnostics });
  }

  /** Sends TypeScript's report on the current text. Returns false if it gives none. */
  async function pull(document: vscode.TextDocument): Promise<boolean> {
    pulled.add(document);
    const report = await typescript.check(document);
    if (!report) return false;
    const others = standing(document.uri).filter(({ source }) => source !== "ts");
    await send(document.uri, [...report.diagnostics, ...others], report.version);
    return true;
  }

  /** VS Code does not say which text a pushed report belongs to, so it goes without a version. */
  async function forward(uri: vscode.Uri): Promise<void> {
    if (!isUserFile(uri)) return;
    const document = findDocument(uri);
    if (document) languages.noteReport(document, standing(uri));
    // A late push of TypeScript's, or its clearing of a closed tab, must not replace an exact report.
    if (document && pulled.has(document) && (await pull(document))) return;
    await send(uri, standing(uri));
  }

  /** Tenon's own marks fire the same event as a report, which would pass for a fresh check. */
  function onlyOwnMarksChanged(uri: vscode.Uri): boolean {
    const before = new Set(lastSeen.get(uri.toString()));
    const now = vscode.languages.getDiagnostics(uri);
    lastSeen.set(uri.toString(), now);
    const added = now.filter((diagnostic) => !before.delete(diagnostic));
    const changed = [...added, ...before];
    return changed.length > 0 && changed.every(isOwn);
  }

  async function diagnose(uri: string): Promise<DiagnoseResult> {
    if (findNotebook(uri)) return { served: false, checked: false }; // Its problems are reported by cell.
    const document = await loadCurrent(uri);
    if (await pull(document)) return { served: true, checked: true };
    // With a tab, another extension for TypeScript may still report.
    if (isCheckedByTypeScript(document) && !hasTab(uri))
      return { served: true, checked: false, error: "VS Code's TypeScript server gave no answer." };
    return { served: languages.reportsOn(document), checked: false };
  }

  server.handle("tenon/diagnose", ({ uri, waitMs }) =>
    Promise.race([diagnose(uri), sleep(waitMs, { served: true, checked: false, pending: true })]),
  );

  server.onState(({ name }) => {
    if (name === "running") for (const [uri] of vscode.languages.getDiagnostics()) void forward(uri);
  });

  subscriptions.push(
    vscode.languages.onDidChangeDiagnostics(({ uris }) => {
      for (const uri of uris) if (!onlyOwnMarksChanged(uri)) void forward(uri);
    }),
  );
}

/** Loads a file without a tab. VS Code may still keep its document with older text. */
async function loadCurrent(uri: string): Promise<vscode.TextDocument> {
  const kept = findDocument(uri);
  if (!kept) return vscode.workspace.openTextDocument(vscode.Uri.parse(uri));
  return hasTab(uri) || isUnsaved(kept) ? kept : openAsOnDisk(kept.uri, kept.encoding);
}

function standing(uri: vscode.Uri): vscode.Diagnostic[] {
  return vscode.languages.getDiagnostics(uri).filter((diagnostic) => !isOwn(diagnostic));
}

function isOwn({ source }: vscode.Diagnostic): boolean {
  return OWN_SOURCES.includes(source ?? "");
}

function plainDiagnostic({ range, message, severity, source, code }: vscode.Diagnostic): object {
  return {
    range: plainRange(range),
    message,
    severity: severity + 1,
    source,
    code: typeof code === "object" ? code.value : code,
  };
}
