// Tabs follow a file, with their place, cursor and unsaved text, only when VS Code itself moves it.
import * as vscode from "vscode";
import { hasTab, loaded } from "./documents";

/** The file is already at `target`. It goes back for a moment, so that VS Code can move it. */
export async function followMove(source: vscode.Uri, target: vscode.Uri): Promise<void> {
  if (!hasTab(source)) return;
  const { fs } = vscode.workspace;
  await fs.rename(target, source);
  // A workspace edit carries unsaved text along, but also makes extensions offer to rewrite imports.
  if (loaded(source.toString())?.isDirty) {
    const edit = new vscode.WorkspaceEdit();
    edit.renameFile(source, target);
    if (await vscode.workspace.applyEdit(edit)) return;
  }
  await fs.rename(source, target);
}
