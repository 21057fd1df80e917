// Where the user was before they went to a review. Closing it would leave them in whichever tab lies under it.
import * as vscode from "vscode";
import { isOfReview, urisOf } from "../buffers/documents";

const ORDINALS = ["First", "Second", "Third", "Fourth", "Fifth", "Sixth", "Seventh", "Eighth"];

export class WayBack {
  private column: vscode.ViewColumn | undefined;
  private readonly subscriptions = vscode.Disposable.from(
    vscode.window.tabGroups.onDidChangeTabGroups(() => this.note()),
    vscode.window.tabGroups.onDidChangeTabs(() => this.note()),
  );

  constructor() {
    this.note();
  }

  async take(): Promise<void> {
    const group = vscode.window.tabGroups.all.find(({ viewColumn }) => viewColumn === this.column);
    if (!group || group.isActive) return;
    const ordinal = ORDINALS[group.viewColumn - 1];
    await vscode.commands.executeCommand(`workbench.action.focus${ordinal ?? "Last"}EditorGroup`);
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  private note(): void {
    const group = vscode.window.tabGroups.activeTabGroup;
    if (group.activeTab && !urisOf(group.activeTab).some(isOfReview)) this.column = group.viewColumn;
  }
}
