// Whether the user has a language extension for a document. VS Code itself does not tell.
import * as vscode from "vscode";
import { hasTab } from "../buffers/documents";

const START_MS = 5000; // for which a language's server may know only the open files
// The built-in extensions for these languages check a file only while it has a tab.
const NEED_A_TAB = ["json", "jsonc", "css", "less", "scss", "html"];

function hasExtension(languageId: string): boolean {
  return vscode.extensions.all.some(({ packageJSON }) =>
    (packageJSON as { activationEvents?: string[] }).activationEvents?.includes(`onLanguage:${languageId}`),
  );
}

export class LanguageSupport {
  private readonly reporting = new Set<string>();
  private readonly firstOpened = new Map<string, number>();

  noteOpened({ languageId }: vscode.TextDocument): void {
    if (!this.firstOpened.has(languageId)) this.firstOpened.set(languageId, Date.now());
  }

  /** Notes and hints do not count, since a spelling checker gives those in every language. */
  noteReport({ languageId }: vscode.TextDocument, diagnostics: vscode.Diagnostic[]): void {
    if (diagnostics.some(({ severity }) => severity <= vscode.DiagnosticSeverity.Warning))
      this.reporting.add(languageId);
  }

  /** Whether a report on this document is worth waiting for. */
  reportsOn(document: vscode.TextDocument): boolean {
    return this.serves(document) && (hasTab(document.uri) || !NEED_A_TAB.includes(document.languageId));
  }

  serves({ languageId }: vscode.TextDocument): boolean {
    if (this.reporting.has(languageId)) return true;
    // The built-in Markdown extension reports nothing by default, and would cost every edit a wait.
    return languageId !== "markdown" && hasExtension(languageId);
  }

  /** Returns the milliseconds until the language's server can be expected to know the project. */
  startingFor(document: vscode.TextDocument): number {
    const opened = this.firstOpened.get(document.languageId) ?? Date.now();
    return this.serves(document) ? Math.max(opened + START_MS - Date.now(), 0) : 0;
  }
}
