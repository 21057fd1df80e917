// Marks the files of tasks' worktrees, and closes their tabs once a worktree has been removed.
import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import * as vscode from "vscode";
import { allTabs, isUnsaved, urisOf } from "../buffers/documents";
import { saveAll } from "../buffers/saving";
import { notify } from "../notifications";
import type { TaskState } from "../protocol";
import type { Server } from "../server";
import { subscriptions } from "../subscriptions";

const COLOR = new vscode.ThemeColor("charts.purple");

export function watchWorktrees(server: Server, storage: vscode.Memento): void {
  // Tabs outlive a reload, so the titles of the worktrees' tasks do too. The keys are the folders.
  const titles = new Map(storage.get<[string, string][]>("worktrees", []));
  const changes = new vscode.EventEmitter<undefined>();

  function changed(): void {
    void storage.update("worktrees", [...titles]);
    changes.fire(undefined);
  }

  function follow({ worktree, title }: TaskState): void {
    if (!worktree) return;
    if (!existsSync(worktree)) return forget(worktree);
    if (titles.get(worktree) === title) return;
    titles.set(worktree, title);
    changed();
  }

  function forget(folder: string): void {
    if (!titles.delete(folder)) return;
    changed();
    closeTabsIn(folder).catch((error) => server.warn(error));
  }

  const decorations: vscode.FileDecorationProvider = {
    onDidChangeFileDecorations: changes.event,
    provideFileDecoration(uri) {
      const title = [...titles].find(([folder]) => isInside(folder, uri))?.[1];
      if (title === undefined) return undefined;
      return { badge: "WT", color: COLOR, tooltip: `In the worktree of the task "${title}"` };
    },
  };
  subscriptions.push(vscode.window.registerFileDecorationProvider(decorations));
  server.on("tenon/state", follow);
  server.on("tenon/event", (event) => event.type === "history" && follow(event.state));
  for (const folder of titles.keys()) if (!existsSync(folder)) forget(folder);
}

/** Saves what the user has typed in a worktree, so that its tabs can close with it. */
export async function saveWorktree(folder: string | undefined): Promise<void> {
  if (folder) await saveAll(tabsIn(folder).flatMap(filesOf).map(String));
}

/** A tab with unsaved text stays open, since that text may exist nowhere else. */
async function closeTabsIn(folder: string): Promise<void> {
  for (const { document, selection, viewColumn } of vscode.window.visibleTextEditors) {
    if (!isInside(folder, document.uri) || document.uri.scheme !== "file" || isUnsaved(document)) continue;
    // The project's own file takes its place. Otherwise the next keys would go to whichever tab lies under it.
    const name = relative(folder, document.uri.fsPath);
    const paths = (vscode.workspace.workspaceFolders ?? []).map(({ uri }) => join(uri.fsPath, name));
    const path = paths.find(existsSync);
    if (path && viewColumn)
      await vscode.window.showTextDocument(vscode.Uri.file(path), {
        selection,
        viewColumn,
        preserveFocus: true,
      });
  }
  const tabs = tabsIn(folder);
  const unsaved = tabs.filter((tab) => tab.isDirty).map(({ label }) => label);
  if (unsaved.length)
    void notify(
      "Warning",
      `Tenon: A worktree is gone. These files of it stay open, since they are unsaved: ${unsaved.join(", ")}`,
    );
  await vscode.window.tabGroups.close(
    tabs.filter((tab) => !tab.isDirty),
    true,
  );
}

function tabsIn(folder: string): vscode.Tab[] {
  return allTabs().filter((tab) => filesOf(tab).some((uri) => isInside(folder, uri)));
}

/** The tab of a diff of several files has `textDiffs`, for which VS Code's stable API has no type yet. */
function filesOf(tab: vscode.Tab): vscode.Uri[] {
  const input = tab.input as { textDiffs?: vscode.TabInputTextDiff[] } | undefined;
  return input?.textDiffs?.map(({ modified }) => modified) ?? urisOf(tab);
}

/** The scheme does not count, because both sides of a diff have the file's path. */
function isInside(folder: string, uri: vscode.Uri): boolean {
  const prefix = `${vscode.Uri.file(folder).toString()}/`;
  return vscode.Uri.file(uri.fsPath).toString().startsWith(prefix);
}
