// Quick picks for the history, the model and the MCP servers.
import * as vscode from "vscode";
import type { Server } from "../server";
import { choose } from "../settings";
import type { OtherTask } from "./messages";

const MCP_ICONS: Record<string, string> = { ready: "pass", failed: "error", starting: "loading" };

/** Quick picks draw `$(name)` as an icon. */
function plain(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}

export async function pickTask(server: Server, running: OtherTask[]): Promise<string | undefined> {
  const items = (await server.request("tenon/tasks", {})).map(({ id, title, updated }) => {
    const turn = running.find((one) => one.id === id);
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

export async function pickModel(server: Server): Promise<void> {
  const { provider, model, models } = await server.request("tenon/status", {});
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

export async function showMcp(server: Server): Promise<void> {
  const items = server.request("tenon/status", { connect: true }).then(({ mcp }) =>
    mcp.length
      ? mcp.map(({ name, state, tools, error }) => ({
          label: plain(name),
          iconPath: new vscode.ThemeIcon(MCP_ICONS[state] ?? "circle-slash"),
          description: state,
          detail: plain(error || tools.join(", ")),
        }))
      : [
          {
            label: "No MCP server is set up",
            detail: "Add one to mcp.json, or run `tenon mcp import` in a terminal.",
          },
        ],
  );
  await vscode.window.showQuickPick<vscode.QuickPickItem>(items, {
    title: "MCP Servers",
    matchOnDetail: true,
  });
}
