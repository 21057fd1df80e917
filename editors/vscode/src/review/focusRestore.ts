// Where the user was before they went to a review. Closing it would leave them in whichever tab lies under it.
import * as vscode from "vscode";
import { isReviewUri, urisOf } from "../buffers/documents";

const ORDINALS = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth"];

export class FocusRestore {
  private column: vscode.ViewColumn | undefined;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.window.tabGroups.onDidChangeTabGroups(() => this.remember()),
    vscode.window.tabGroups.onDidChangeTabs(() => this.remember()),
  );

  constructor() {
    this.remember();
  }

  async restore(): Promise<void> {
    const group = vscode.window.tabGroups.all.find(({ viewColumn }) => viewColumn === this.column);
    if (!group || group.isActive) return;
    const ordinal = ORDINALS[group.viewColumn - 1];
    await vscode.commands.executeCommand(`workbench.action.focus${ordinal ?? "Last"}EditorGroup`);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private remember(): void {
    const group = vscode.window.tabGroups.activeTabGroup;
    if (group.activeTab && !urisOf(group.activeTab).some(isReviewUri)) this.column = group.viewColumn;
  }
}
