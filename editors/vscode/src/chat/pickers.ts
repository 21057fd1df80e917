// Quick picks for the history, the model and the MCP servers.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { Status, TaskState } from "../protocol";
import type { Server } from "../server";
import { choose } from "../settings";

const MCP_POLL_MS = 500;
const MCP_ICONS: Record<string, string> = { ready: "pass", failed: "error", starting: "loading" };

/** Quick picks draw `$(name)` as an icon. */
function plain(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}

export async function pickTask(server: Server, running: TaskState[]): Promise<string | undefined> {
  const items = (await server.request("tenon/tasks", {})).map(({ id, title, updated }) => {
    const turn = running.find((one) => one.taskId === id);
    const when = new Date(updated * 1000).toLocaleString(vscode.env.language, {
      dateStyle: "medium",
      timeStyle: "short",
    });
    return {
      id,
      label: plain(title),
      description: turn ? (turn.waiting ? "waiting for you" : "working") : when,
    };
  });
  const placeHolder = items.length ? "Pick a task to go on with" : "This folder has no tasks yet";
  return (await vscode.window.showQuickPick(items, { title: "Tenon History", placeHolder }))?.id;
}

export async function pickModel(server: Server, named?: string): Promise<void> {
  if (named) return choose("model", named);
  const { provider, model, models } = await server.request("tenon/status", { listModels: true });
  const items = [
    ...models.map((name) => ({ name, label: plain(name), description: name === model ? "current" : "" })),
    { name: "", label: "Another Model…", alwaysShow: true },
  ];
  const title = `Model (${provider})`;
  const picked = await vscode.window.showQuickPick(items, {
    title,
    placeHolder: "It counts from the next turn",
  });
  if (!picked) return;
  const name =
    picked.name || (await vscode.window.showInputBox({ title, prompt: "The model's name", value: model }));
  if (name?.trim()) await choose("model", name.trim());
}

/** The list follows a server that is slow to start. */
export async function showMcp(server: Server): Promise<void> {
  const list = Object.assign(vscode.window.createQuickPick(), {
    title: "MCP Servers",
    matchOnDetail: true,
    busy: true,
  });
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

function mcpItems(servers: Status["mcp"]): vscode.QuickPickItem[] {
  const detail = "Add one to mcp.json, or run `tenon mcp import` in a terminal.";
  if (!servers.length) return [{ label: "No MCP server is set up", detail }];
  return servers.map(({ name, state, tools, error }) => ({
    label: plain(name),
    iconPath: new vscode.ThemeIcon(MCP_ICONS[state] ?? "circle-slash"),
    description: state,
    detail: plain(error || tools.join(", ")),
  }));
}
