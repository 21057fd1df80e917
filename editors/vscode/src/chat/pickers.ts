// Quick picks for a rewind and the MCP servers.
import { setTimeout as sleep } from "node:timers/promises";
import * as vscode from "vscode";
import type { StatusResult } from "../protocol";
import type { Server } from "../server";

const MCP_POLL_MS = 500;
const MCP_ICONS: Record<string, string> = {
  ready: "pass",
  failed: "error",
  starting: "loading",
  untrusted: "shield",
};

type McpItem = vscode.QuickPickItem & { isSkipped?: boolean };

/** Quick picks draw `$(name)` as an icon. */
export function escapeIcons(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}

/** A message of the user's that a task can be rewound to. `address` is what `/rewind` takes. */
export interface RewindPoint {
  address: string;
  text: string;
}

/** Asks for a message, unless its address is given, and then for what to rewind. */
export async function pickRewind(
  points: RewindPoint[],
  given?: string,
): Promise<{ address: string; keepFiles: boolean } | undefined> {
  if (!points.length) throw new Error("This task has no turn to rewind.");
  const items = points.map(({ address, text }) => ({
    address,
    label: escapeIcons(text.trim().replace(/\s+/g, " ").slice(0, 100)),
    description: address.startsWith("m") ? "during a turn" : `turn ${address}`,
  }));
  const picked = given
    ? items.find(({ address }) => address === given)
    : await vscode.window.showQuickPick(items.toReversed(), { title: "Rewind to before which message?" });
  if (!picked) return undefined;
  const extent = await vscode.window.showQuickPick(
    [
      { label: "Conversation and Files", description: "your own edits stay", keepFiles: false },
      { label: "Conversation Only", description: "the files stay as they are", keepFiles: true },
    ],
    { title: `Rewind to before: ${picked.label}` },
  );
  return extent && { address: picked.address, keepFiles: extent.keepFiles };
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
