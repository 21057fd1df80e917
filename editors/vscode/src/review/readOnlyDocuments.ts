// The read-only documents that Tenon's reviews and diffs are made of.
import * as vscode from "vscode";
import { allTabs, closeTabs, urisOf } from "../buffers/documents";
import { subscriptions } from "../subscriptions";

export class ReadOnlyDocuments implements vscode.TextDocumentContentProvider {
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  private readonly texts = new Map<string, string>();

  readonly onDidChange = this.changes.event;

  constructor(private readonly scheme: string) {
    subscriptions.push(vscode.workspace.registerTextDocumentContentProvider(scheme, this));
    // VS Code restores tabs from before a reload, whose texts are gone.
    void this.close(() => true);
  }

  /** Names a document like its file, for the highlighting. */
  uri(path: string, version: string): vscode.Uri {
    return vscode.Uri.from({ scheme: this.scheme, path: path.replace(/^\/*/, "/"), query: version });
  }

  set(uri: vscode.Uri, text: string): vscode.Uri {
    if (this.texts.get(uri.toString()) !== text) {
      this.texts.set(uri.toString(), text);
      this.changes.fire(uri);
    }
    return uri;
  }

  /** Closes the tabs that show these documents, and forgets their texts. */
  async close(chosen: (uri: vscode.Uri) => boolean): Promise<void> {
    const own = (uri: vscode.Uri): boolean => uri.scheme === this.scheme && chosen(uri);
    const keys = [...this.texts.keys()].filter((key) => own(vscode.Uri.parse(key)));
    await closeTabs(allTabs().filter((tab) => !tab.isDirty && urisOf(tab).some(own)));
    for (const key of keys) this.texts.delete(key);
  }

  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "";
  }
}
