// The status bar's count of tasks and background commands. It shows even if the chat was never opened.
import * as vscode from "vscode";
import { subscriptions } from "../subscriptions";
import type { ProjectTasks } from "./projectTasks";
import { summarize } from "./summary";

const WAITING_BACKGROUND = new vscode.ThemeColor("statusBarItem.warningBackground");

export function showTaskStatus(tasks: ProjectTasks): void {
  const item = vscode.window.createStatusBarItem("tenon.tasks", vscode.StatusBarAlignment.Right, 101);
  item.name = "Tenon's Tasks";
  item.command = "tenon.chat.history";
  subscriptions.push(item);

  tasks.onChange(() => {
    const { text, details } = summarize(tasks.roster, tasks.backgroundCommands);
    const closing = tasks.outlivesWindow
      ? "Turns go on if you close this window."
      : "Turns end with this window.";
    const tooltip = [...details, "", closing].join("\n");
    if (text === item.text && tooltip === item.tooltip) return;
    const isWaiting = tasks.roster.some(({ status }) => status === "waiting");
    item.text = text;
    item.tooltip = tooltip;
    item.accessibilityInformation = { label: `Tenon: ${details.join(", ")}`, role: "button" };
    item.backgroundColor = isWaiting ? WAITING_BACKGROUND : undefined;
    if (text) item.show();
    else item.hide();
  });
}
