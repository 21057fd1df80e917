// Proposals that the user is changing. They are files in memory, since only files can be edited and saved.
import * as vscode from "vscode";
import { allTabs, findDocument, PROPOSAL_SCHEME, sameUri, urisOf } from "../buffers/documents";

interface Draft {
  first: string;
  saved: Uint8Array;
  mtime: number;
}

export class EditableProposals implements vscode.FileSystemProvider {
  private readonly drafts = new Map<string, Draft>();
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;
  private readonly registration: vscode.Disposable;

  constructor() {
    this.registration = vscode.workspace.registerFileSystemProvider(PROPOSAL_SCHEME, this, {
      isCaseSensitive: true,
    });
    // VS Code restores tabs from before a reload, whose texts are gone.
    const stale = allTabs().filter((tab) => !tab.isDirty && urisOf(tab)[0]?.scheme === PROPOSAL_SCHEME);
    if (stale.length) void vscode.window.tabGroups.close(stale, true);
  }

  begin(uri: vscode.Uri, text: string): void {
    this.drafts.set(uri.toString(), { first: text, saved: Buffer.from(text), mtime: Date.now() });
  }

  /** Saved or not. */
  text(uri: vscode.Uri): string | undefined {
    const draft = this.drafts.get(uri.toString());
    return draft && (findDocument(uri.toString())?.getText() ?? Buffer.from(draft.saved).toString());
  }

  isChanged(uri: vscode.Uri): boolean {
    return this.text(uri) !== this.drafts.get(uri.toString())?.first;
  }

  async close(uri: vscode.Uri): Promise<void> {
    const document = findDocument(uri.toString());
    if (document?.isDirty) await document.save(); // or VS Code would ask about it
    const tabs = allTabs().filter((tab) => urisOf(tab).some((one) => sameUri(one, uri)));
    if (tabs.length) await vscode.window.tabGroups.close(tabs, !tabs.some((tab) => tab.group.isActive));
    this.drafts.delete(uri.toString());
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    const { saved, mtime } = this.at(uri);
    return { type: vscode.FileType.File, ctime: 0, mtime, size: saved.length };
  }

  readFile(uri: vscode.Uri): Uint8Array {
    return this.at(uri).saved;
  }

  writeFile(uri: vscode.Uri, saved: Uint8Array): void {
    Object.assign(this.at(uri), { saved, mtime: Date.now() });
  }

  watch = (): vscode.Disposable => vscode.Disposable.from();
  readDirectory = (): [] => [];
  createDirectory = refuse;
  delete = refuse;
  rename = refuse;

  dispose(): void {
    this.registration.dispose();
    this.changes.dispose();
  }

  private at(uri: vscode.Uri): Draft {
    const draft = this.drafts.get(uri.toString());
    if (!draft) throw vscode.FileSystemError.FileNotFound(uri);
    return draft;
  }
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions();
}
