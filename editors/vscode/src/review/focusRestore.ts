// Gives the focus back after a review. Closing it would leave the user in whichever tab lies under it.
import * as vscode from "vscode";
import { isReviewUri, urisOf } from "../buffers/documents";
import { subscriptions } from "../subscriptions";

const ORDINALS = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth"];

export class FocusRestore {
  private column: vscode.ViewColumn | undefined;

  constructor() {
    subscriptions.push(
      vscode.window.tabGroups.onDidChangeTabGroups(() => this.remember()),
      vscode.window.tabGroups.onDidChangeTabs(() => this.remember()),
    );
    this.remember();
  }

  async restore(): Promise<void> {
    const group = vscode.window.tabGroups.all.find(({ viewColumn }) => viewColumn === this.column);
    if (!group || group.isActive) return;
    const ordinal = ORDINALS[group.viewColumn - 1] ?? "Last";
    await vscode.commands.executeCommand(`workbench.action.focus${ordinal}EditorGroup`);
  }

  private remember(): void {
    const group = vscode.window.tabGroups.activeTabGroup;
    if (group.activeTab && !urisOf(group.activeTab).some(isReviewUri)) this.column = group.viewColumn;
  }
}
