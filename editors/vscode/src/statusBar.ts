// The status bar's switch for suggestions, which also shows when the server is down.
import * as vscode from "vscode";
import { registerCommand, subscriptions } from "./subscriptions";
import { messageOf } from "./notifications";
import type { Server } from "./server";
import { setSetting } from "./settings";

/** `onSuggesting` is told whether suggestions are on. */
export function showStatus(server: Server, onSuggesting: (on: boolean) => void): void {
  const item = vscode.window.createStatusBarItem("tenon.status", vscode.StatusBarAlignment.Right, 100);
  item.name = "Tenon";

  function draw(icon: string, label: string, hint: string, action: string): void {
    item.text = `$(${icon}) ${label}`;
    item.tooltip = hint;
    item.accessibilityInformation = { label: `${label}. ${hint}`, role: "button" };
    item.command = action;
    item.show();
  }

  async function refresh(): Promise<void> {
    const state = server.state;
    if (state.name === "down") return draw("warning", "Tenon", state.problem, "tenon.restart");
    if (state.name !== "running") return draw("loading~spin", "Tenon", "Starting", "tenon.showOutput");
    try {
      // config.toml may have turned them on, so only the server knows.
      const { suggest } = await server.request("tenon/status", {});
      // For the key binding by which Tab takes the ghost text although the completion list is open.
      void vscode.commands.executeCommand("setContext", "tenon.suggesting", suggest);
      onSuggesting(suggest);
      const action = "tenon.toggleSuggestions";
      if (suggest) draw("sparkle", "Tenon suggestions on", "Turn suggestions as you type off", action);
      else draw("circle-slash", "Tenon suggestions off", "Turn suggestions as you type on", action);
    } catch (error) {
      if (server.state.name === "running") draw("warning", "Tenon", messageOf(error), "tenon.openSettings");
    }
  }

  async function toggle(): Promise<void> {
    await setSetting("suggest.enabled", !(await server.request("tenon/status", {})).suggest);
  }

  registerCommand("tenon.toggleSuggestions", toggle);
  server.onState(refresh);
  server.onSettings(refresh);
  subscriptions.push(
    item,
    vscode.window.onDidChangeWindowState(({ focused }) => focused && refresh()),
  );
}
