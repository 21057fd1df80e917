// Quick picks for the history, a rewind, the provider, the model and the MCP servers.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { StatusResult, TaskSummary } from "../protocol";
import type { Server } from "../server";
import { setSetting, setProvider } from "../settings";

const MCP_POLL_MS = 500;
const MCP_ICONS: Record<string, string> = { ready: "pass", failed: "error", starting: "loading" };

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

export async function pickProvider(server: Server): Promise<void> {
  const { provider, providers } = await server.request("tenon/status", {});
  const items = providers.map(({ name, description, needsUrl }) => ({
    label: name,
    description: name === provider ? `${description} (current)` : description,
    needsUrl,
  }));
  const picked = await vscode.window.showQuickPick(items, { title: "Provider", matchOnDescription: true });
  if (!picked) return;
  if (picked.label !== provider) {
    const url = picked.needsUrl ? await askForUrl(picked.label, picked.description) : "";
    if (url === undefined) return;
    await setProvider(picked.label, url);
  }
  if ((await server.request("tenon/status", {})).needsKey)
    await vscode.commands.executeCommand("tenon.setKey");
  await pickModel(server);
}

async function askForUrl(provider: string, prompt: string): Promise<string | undefined> {
  const typed = await vscode.window.showInputBox({
    title: `URL of ${provider}`,
    prompt,
    ignoreFocusOut: true,
    validateInput: (text) =>
      /^https?:\/\/\S+$/.test(text.trim()) ? "" : "It must start with http:// or https://.",
  });
  return typed?.trim();
}

export async function pickModel(server: Server, named?: string): Promise<void> {
  if (named) return setSetting("model", named);
  const { provider, url, model, models } = await server.request("tenon/status", { listModels: true });
  const anotherProvider = { name: "", label: "Another Provider…", alwaysShow: true };
  const key = { name: "", label: "Set the API Key…", description: "to see the service's models" };
  const items = [
    ...(url && !models.length ? [key] : []),
    ...models.map((name) => ({
      name,
      label: escapeIcons(name),
      description: name === model ? "current" : "",
    })),
    { name: "", label: "Another Model…", alwaysShow: true },
    anotherProvider,
  ];
  const title = `Model (${provider})`;
  const picked = await vscode.window.showQuickPick(items, {
    title,
    placeHolder: "It counts from the next turn",
  });
  if (!picked) return;
  if (picked === anotherProvider) return pickProvider(server);
  if (picked === key) return vscode.commands.executeCommand("tenon.setKey").then(() => pickModel(server));
  const name =
    picked.name || (await vscode.window.showInputBox({ title, prompt: "The model's name", value: model }));
  if (name?.trim()) await setSetting("model", name.trim());
}

/** Lists the MCP servers, and follows one that is slow to start. */
export async function showMcp(server: Server): Promise<void> {
  const list = vscode.window.createQuickPick();
  list.title = "MCP Servers";
  list.matchOnDetail = true;
  list.busy = true;
  let open = true;
  list.onDidAccept(() => list.hide());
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

function mcpItems(servers: StatusResult["mcp"]): vscode.QuickPickItem[] {
  const detail = "Add one to mcp.json, or run `tenon mcp import` in a terminal.";
  if (!servers.length) return [{ label: "No MCP server is set up", detail }];
  return servers.map(({ name, state, tools, error }) => ({
    label: escapeIcons(name),
    iconPath: new vscode.ThemeIcon(MCP_ICONS[state] ?? "circle-slash"),
    description: state,
    detail: escapeIcons(error || tools.join(", ")),
  }));
}
