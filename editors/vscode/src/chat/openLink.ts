// Opens the file that a link in a reply names.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import * as vscode from "vscode";
import { fileLink } from "./fileLinks";

/** `worktree` is the folder of the task's worktree, if it has one. */
export async function openLink(link: string, worktree: string): Promise<void> {
  const target = fileLink(link);
  if (!target) return;
  const folders = worktree ? [worktree, ...taskFolders()] : taskFolders();
  const path = folders.map((folder) => resolve(folder, target.path)).find(existsSync);
  if (!path) throw new Error(`There is no file ${target.path}.`);
  const uri = vscode.Uri.file(path);
  const selection = new vscode.Range(target.line - 1, 0, target.line - 1, 0);
  const isFolder = (await vscode.workspace.fs.stat(uri)).type & vscode.FileType.Directory;
  await vscode.commands.executeCommand(isFolder ? "revealInExplorer" : "vscode.open", uri, { selection });
}

/** Returns the folders in which a task may work, the likeliest first. */
function taskFolders(): string[] {
  const active = vscode.window.activeTextEditor?.document.uri;
  const own = active && vscode.workspace.getWorkspaceFolder(active);
  const all = vscode.workspace.workspaceFolders ?? [];
  if (all.length) return (own ? [own, ...all] : all).map(({ uri }) => uri.fsPath);
  return active ? [dirname(active.fsPath), homedir()] : [homedir()];
}
