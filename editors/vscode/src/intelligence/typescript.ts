// VS Code's TypeScript extension reports only on files that have a tab, and not on which text.
// Asking it gives a report on any file, as it is now.
import * as vscode from "vscode";
import { isUserFile } from "../buffers/documents";
import { subscriptions } from "../subscriptions";

interface TypeScriptPosition {
  line: number;
  offset: number;
}
interface Response {
  body?: {
    start: TypeScriptPosition;
    end: TypeScriptPosition;
    text: string;
    code?: number;
    category: string;
  }[];
}

interface Report {
  version: number;
  diagnostics: vscode.Diagnostic[];
}

export class TypeScriptChecker {
  private changes = 0; // to any script, since each can break another
  private readonly running = new Map<vscode.TextDocument, Promise<Report | undefined>>();

  constructor() {
    subscriptions.push(
      vscode.workspace.onDidOpenTextDocument((document) => this.noteChange(document)),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length) this.noteChange(document);
      }),
    );
  }

  /** Returns a report that holds for the current text of all scripts, or undefined if TypeScript gives none. */
  async check(document: vscode.TextDocument): Promise<Report | undefined> {
    if (!isCheckedByTypeScript(document)) return undefined;
    let report = this.running.get(document);
    if (!report) {
      report = this.askUntilCurrent(document).finally(() => this.running.delete(document));
      this.running.set(document, report);
    }
    return report;
  }

  private async askUntilCurrent(document: vscode.TextDocument): Promise<Report | undefined> {
    for (;;) {
      const changes = this.changes;
      const diagnostics = await askTypeScript(document.uri);
      if (!diagnostics) return undefined;
      if (changes === this.changes) return { version: document.version, diagnostics };
    }
  }

  private noteChange(document: vscode.TextDocument): void {
    if (isScript(document)) this.changes++;
  }
}

function isScript({ uri, languageId }: vscode.TextDocument): boolean {
  return /^(type|java)script(react)?$/.test(languageId) && isUserFile(uri);
}

export function isCheckedByTypeScript(document: vscode.TextDocument): boolean {
  if (!isScript(document)) return false;
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const switches = [`${document.languageId.replace("react", "")}.validate.enable`, "js/ts.validate.enabled"];
  return switches.every((name) => settings.get(name) !== false);
}

async function askTypeScript(uri: vscode.Uri): Promise<vscode.Diagnostic[] | undefined> {
  const answers = await Promise.all(
    ["syntacticDiagnosticsSync", "semanticDiagnosticsSync"].map((request) =>
      vscode.commands
        .executeCommand<Response | undefined>("typescript.tsserverRequest", request, { file: uri })
        .then(
          (response) => response?.body,
          () => undefined,
        ),
    ),
  );
  if (!answers.every((answer) => answer !== undefined)) return undefined;
  return answers.flat().map(({ start, end, text, code, category }) => ({
    range: new vscode.Range(start.line - 1, start.offset - 1, end.line - 1, end.offset - 1),
    message: text,
    severity: category === "error" ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning,
    source: "ts",
    code,
  }));
}
