// Quick picks for the history, a rewind and the MCP servers.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { StatusResult, TaskSummary } from "../protocol";
import type { Server } from "../server";

const MCP_POLL_MS = 500;
const MCP_ICONS: Record<string, string> = {
  ready: "pass",
  failed: "error",
  starting: "loading",
  untrusted: "shield",
};

type McpItem = vscode.QuickPickItem & { isSkipped?: boolean };

const STATUSES: Record<TaskSummary["status"], [icon: string, words: string]> = {
  running: ["play-circle", "running"],
  waiting: ["bell-dot", "waiting for you"],
  interrupted: ["debug-disconnect", "interrupted"],
  failed: ["error", "failed"],
  stopped: ["circle-slash", "stopped"],
  done: ["pass", "done"],
};

/** Quick picks draw `$(name)` as an icon. */
export function escapeIcons(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}

export async function pickTask(server: Server): Promise<string | undefined> {
  const tasks = await server.request("tenon/tasks", {});
  const items = tasks.toSorted((first, second) => urgencyOf(second) - urgencyOf(first)).map(taskItem);
  const placeHolder = items.length ? "Pick a task to go on with" : "This folder has no tasks yet";
  const options = { title: "Tenon History", placeHolder, matchOnDescription: true };
  const picked = await vscode.window.showQuickPick(items, options);
  return picked?.id;
}

function urgencyOf({ status, unseen, unmerged }: TaskSummary): number {
  if (status === "waiting") return 3;
  if (status === "running") return 2;
  return unseen || unmerged ? 1 : 0;
}

function taskItem(task: TaskSummary): vscode.QuickPickItem & { id: string } {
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
    id: task.id,
    label: escapeIcons(task.title),
    iconPath: new vscode.ThemeIcon(icon),
    description: `${status} · ${when}`,
  };
}

/** Asks for a turn, which counts from 1, unless one is given, and then for what to rewind. */
export async function pickRewind(
  prompts: string[],
  given?: number,
): Promise<{ turn: number; keepFiles: boolean } | undefined> {
  if (!prompts.length) throw new Error("This task has no turn to rewind.");
  const turns = prompts.map((prompt, index) => ({
    turn: index + 1,
    label: escapeIcons(prompt.trim().replace(/\s+/g, " ").slice(0, 100)),
    description: `turn ${index + 1}`,
  }));
  const picked = given
    ? turns[given - 1]
    : await vscode.window.showQuickPick(turns.toReversed(), { title: "Rewind to before which message?" });
  if (!picked) return undefined;
  const extent = await vscode.window.showQuickPick(
    [
      { label: "Conversation and Files", description: "your own edits stay", keepFiles: false },
      { label: "Conversation Only", description: "the files stay as they are", keepFiles: true },
    ],
    { title: `Rewind to before: ${picked.label}` },
  );
  return extent && { turn: picked.turn, keepFiles: extent.keepFiles };
}

/** Lists the MCP servers, and follows one that is slow to start. */
export async function showMcp(server: Server, showTrustCard: () => unknown): Promise<void> {
  const list = vscode.window.createQuickPick<McpItem>();
  list.title = "MCP Servers";
  list.matchOnDetail = true;
  list.busy = true;
  let open = true;
  list.onDidAccept(() => {
    if (list.selectedItems[0]?.isSkipped) showTrustCard();
    list.hide();
  });
  list.onDidHide(() => {
    open = false;
    list.dispose();
  });
  list.show();
  try {
    for (let connect = true; open && list.busy; connect = false) {
      if (!connect) await sleep(MCP_POLL_MS);
      const { mcp } = await server.request("tenon/status", { connect });
      list.items = mcpItems(mcp);
      list.busy = mcp.some(({ state }) => state === "starting");
    }
  } catch (error) {
    list.hide();
    throw error;
  }
}

function mcpItems(servers: StatusResult["mcp"]): McpItem[] {
  const detail = "Add one to mcp.json, or run `tenon mcp import` in a terminal.";
  if (!servers.length) return [{ label: "No MCP server is set up", detail }];
  return servers.map(({ name, state, tools, error }) => ({
    label: escapeIcons(name),
    iconPath: new vscode.ThemeIcon(MCP_ICONS[state] ?? "circle-slash"),
    description: state === "untrusted" ? "not trusted · select it to see what it would run" : state,
    isSkipped: state === "untrusted",
    detail: escapeIcons(error || tools.join(", ")),
  }));
}
