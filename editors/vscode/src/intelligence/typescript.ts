// VS Code's TypeScript extension reports only on files that have a tab, but can be asked about the others.
import * as vscode from "vscode";
import { hasTab, isUserFile } from "../buffers/documents";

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

export function needsTypeScriptRequest({ uri, languageId }: vscode.TextDocument): boolean {
  return /^(type|java)script(react)?$/.test(languageId) && isUserFile(uri) && !hasTab(uri);
}

/** Asks for diagnostics. Returns undefined if there is no answer for the text as it is now. */
export async function askTypeScript(document: vscode.TextDocument): Promise<vscode.Diagnostic[] | undefined> {
  const { uri, version, languageId } = document;
  const settings = vscode.workspace.getConfiguration(undefined, document);
  const switches = [`${languageId.replace("react", "")}.validate.enable`, "js/ts.validate.enabled"];
  if (switches.some((name) => settings.get(name) === false)) return undefined;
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
  if (document.version !== version || !answers.every((answer) => answer !== undefined)) return undefined;
  return answers.flat().map(({ start, end, text, code, category }) => ({
    range: new vscode.Range(start.line - 1, start.offset - 1, end.line - 1, end.offset - 1),
    message: text,
    severity: category === "error" ? vscode.DiagnosticSeverity.Error : vscode.DiagnosticSeverity.Warning,
    source: "ts",
    code,
  }));
}
