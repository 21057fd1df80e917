// Definitions, references and renames, from VS Code's providers. Nothing is applied here.
import * as vscode from "vscode";
import type { Range, ServerRequests, TextEdit } from "../protocol";

type Answer<Method extends keyof ServerRequests> = NonNullable<ServerRequests[Method][1]>;
const PROVIDERS = {
  definition: "vscode.executeDefinitionProvider",
  references: "vscode.executeReferenceProvider",
};

export function plainRange({ start, end }: vscode.Range): Range {
  return {
    start: { line: start.line, character: start.character },
    end: { line: end.line, character: end.character },
  };
}

export async function locate(
  kind: keyof typeof PROVIDERS,
  uri: vscode.Uri,
  position: vscode.Position,
): Promise<Answer<"tenon/navigate">> {
  const found = await vscode.commands.executeCommand<(vscode.Location | vscode.LocationLink)[] | undefined>(
    PROVIDERS[kind],
    uri,
    position,
  );
  return { locations: (found ?? []).map(lineOf) };
}

function lineOf(location: vscode.Location | vscode.LocationLink): { uri: string; line: number } {
  if (!("targetUri" in location)) return { uri: location.uri.toString(), line: location.range.start.line };
  const range = location.targetSelectionRange ?? location.targetRange;
  return { uri: location.targetUri.toString(), line: range.start.line };
}

export async function rename(
  uri: vscode.Uri,
  position: vscode.Position,
  name: string,
): Promise<Answer<"tenon/rename">> {
  const edit = await vscode.commands.executeCommand<vscode.WorkspaceEdit | undefined>(
    "vscode.executeDocumentRenameProvider",
    uri,
    position,
    name,
  );
  if (edit && movesFiles(edit)) throw new Error("the rename would also create, move or delete files");
  const changes: Record<string, TextEdit[]> = {};
  for (const [file, edits] of edit?.entries() ?? [])
    changes[file.toString()] = edits.map(({ range, newText }) => ({ range: plainRange(range), newText }));
  return { encoding: "utf-16", changes };
}

/** The public API lists text edits only, and half a rename would break the code. */
function movesFiles(edit: vscode.WorkspaceEdit): boolean {
  const entries = (edit as { _allEntries?: () => object[] })._allEntries?.() ?? [];
  return entries.some((entry) => "from" in entry || "to" in entry);
}
