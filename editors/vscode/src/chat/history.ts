// The history: a quick pick of the project's tasks, which searches, renames and deletes them.
import * as vscode from "vscode";
import type { TaskSummary } from "../protocol";
import type { Server } from "../server";
import { escapeIcons } from "./pickers";

const SEARCH_PAUSE_MS = 150;
const RENAME: vscode.QuickInputButton = { iconPath: new vscode.ThemeIcon("edit"), tooltip: "Rename" };
const DELETE: vscode.QuickInputButton = { iconPath: new vscode.ThemeIcon("trash"), tooltip: "Delete" };

const STATUSES: Record<TaskSummary["status"], [icon: string, words: string]> = {
  running: ["play-circle", "running"],
  waiting: ["bell-dot", "waiting for you"],
  interrupted: ["debug-disconnect", "interrupted"],
  failed: ["error", "failed"],
  stopped: ["circle-slash", "stopped"],
  done: ["pass", "done"],
};

type NamedTask = Pick<TaskSummary, "id" | "title">;

interface TaskItem extends vscode.QuickPickItem {
  task: TaskSummary;
}

interface Choice {
  task: TaskSummary;
  button?: vscode.QuickInputButton;
  query: string;
}

/** Returns the id of the task to open. After a rename or a deletion, the list comes back. */
export async function pickTask(server: Server, query = ""): Promise<string | undefined> {
  const choice = await showHistory(server, query);
  if (!choice?.button) return choice?.task.id;
  if (choice.button === RENAME) await renameTask(server, choice.task);
  else await deleteTask(server, choice.task);
  return pickTask(server, choice.query);
}

export async function renameTask(server: Server, task: NamedTask): Promise<void> {
  const title = await vscode.window.showInputBox({
    title: "Rename the Task",
    value: task.title,
    validateInput: (typed) => (typed.trim() ? "" : "A task needs a title."),
  });
  if (title && title !== task.title) await server.execute("tenon.rename", { taskId: task.id, title });
}

export async function deleteTask(server: Server, task: NamedTask): Promise<void> {
  const question = `Delete the task "${task.title}"?`;
  const whatGoes =
    "Its conversation, its checkpoints and its unsent draft are deleted for good. " +
    "Your files stay as they are, but its changes to them can no longer be undone.";
  if (!(await confirm(question, whatGoes, "Delete"))) return;
  const { unmerged, message } = await server.execute("tenon.delete", { taskId: task.id });
  if (unmerged && (await confirm("Discard its unmerged work too?", message, "Discard and Delete")))
    await server.execute("tenon.delete", { taskId: task.id, discard: true });
}

async function confirm(question: string, detail: string, action: string): Promise<boolean> {
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, action)) === action;
}

async function showHistory(server: Server, query: string): Promise<Choice | undefined> {
  const tasks = await server.request("tenon/tasks", {});
  tasks.sort((first, second) => urgencyOf(second) - urgencyOf(first));
  const list = vscode.window.createQuickPick<TaskItem>();
  list.title = "Tenon History";
  list.placeholder = tasks.length ? "Search the titles and what was said" : "This folder has no tasks yet";
  list.matchOnDescription = true;
  list.items = tasks.map((task) => taskItem(task));
  list.value = query;

  /** VS Code matches the titles at once, and the server adds the tasks in which the words were said. */
  async function search(): Promise<void> {
    const typed = list.value;
    const hits = typed.trim() ? await server.request("tenon/tasks", { query: typed }) : [];
    if (typed !== list.value) return;
    const matches = new Map(hits.map(({ id, match }) => [id, match]));
    const activeId = list.activeItems[0]?.task.id;
    list.items = tasks.map((task) => taskItem(task, matches.get(task.id)));
    // New items would move the highlight to the top, from under the user's Enter.
    const active = list.items.find(({ task }) => task.id === activeId);
    if (active?.alwaysShow) list.activeItems = [active];
  }

  let timer: NodeJS.Timeout | undefined;
  function searchSoon(): void {
    clearTimeout(timer);
    timer = setTimeout(() => void search().catch((error) => server.warn(error)), SEARCH_PAUSE_MS);
  }

  const choice = await new Promise<Choice | undefined>((resolve) => {
    list.onDidChangeValue(searchSoon);
    list.onDidChangeSelection(([item]) => item && resolve({ task: item.task, query: list.value }));
    list.onDidTriggerItemButton(({ item, button }) =>
      resolve({ task: item.task, button, query: list.value }),
    );
    list.onDidHide(() => resolve(undefined));
    list.show();
    if (query) searchSoon();
  });
  clearTimeout(timer);
  list.dispose();
  return choice;
}

function urgencyOf({ status, unseen, unmerged }: TaskSummary): number {
  if (status === "waiting") return 3;
  if (status === "running") return 2;
  return unseen || unmerged ? 1 : 0;
}

/** `match` is given for a task that the server's search has found. */
function taskItem(task: TaskSummary, match?: string): TaskItem {
  const [icon, words] = STATUSES[task.status];
  let status = words;
  if (task.elsewhere) status += " in another Tenon";
  if (task.unseen) status += ", not yet seen";
  if (task.conflicts.length) status += " · worktree in conflict";
  else if (task.unmerged) status += " · worktree unmerged";
  else if (task.worktree) status += " · worktree";
  const when = new Date(task.updated * 1000).toLocaleString(vscode.env.language, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  return {
    task,
    label: escapeIcons(task.title),
    iconPath: new vscode.ThemeIcon(icon),
    description: `${status} · ${when}`,
    detail: match ? escapeIcons(match) : undefined,
    alwaysShow: match !== undefined,
    buttons: [RENAME, DELETE],
  };
}
