// Proposals that the user is changing. They are files in memory, since only files can be edited and saved.
import * as vscode from "vscode";
import { allTabs, closeTabs, findDocument, PROPOSAL_SCHEME, tabsShowing, urisOf } from "../buffers/documents";
import { subscriptions } from "../subscriptions";

interface MemoryFile {
  initial: string;
  saved: Uint8Array;
  mtime: number;
}

export class EditableProposals implements vscode.FileSystemProvider {
  private readonly files = new Map<string, MemoryFile>();
  readonly onDidChangeFile = new vscode.EventEmitter<vscode.FileChangeEvent[]>().event;

  constructor() {
    subscriptions.push(
      vscode.workspace.registerFileSystemProvider(PROPOSAL_SCHEME, this, { isCaseSensitive: true }),
    );
    // VS Code restores tabs from before a reload, whose texts are gone.
    const stale = allTabs().filter((tab) => !tab.isDirty && urisOf(tab)[0]?.scheme === PROPOSAL_SCHEME);
    if (stale.length) void vscode.window.tabGroups.close(stale, true);
  }

  begin(uri: vscode.Uri, text: string): void {
    this.files.set(uri.toString(), { initial: text, saved: Buffer.from(text), mtime: Date.now() });
  }

  /** Returns the user's text, saved or not. */
  text(uri: vscode.Uri): string | undefined {
    const file = this.files.get(uri.toString());
    return file && (findDocument(uri)?.getText() ?? Buffer.from(file.saved).toString());
  }

  isChanged(uri: vscode.Uri): boolean {
    return this.text(uri) !== this.files.get(uri.toString())?.initial;
  }

  async close(uri: vscode.Uri): Promise<void> {
    const document = findDocument(uri);
    if (document?.isDirty) await document.save(); // or VS Code would ask about it
    await closeTabs(tabsShowing(uri));
    this.files.delete(uri.toString());
  }

  stat(uri: vscode.Uri): vscode.FileStat {
    const { saved, mtime } = this.find(uri);
    return { type: vscode.FileType.File, ctime: 0, mtime, size: saved.length };
  }

  readFile(uri: vscode.Uri): Uint8Array {
    return this.find(uri).saved;
  }

  writeFile(uri: vscode.Uri, saved: Uint8Array): void {
    Object.assign(this.find(uri), { saved, mtime: Date.now() });
  }

  watch = (): vscode.Disposable => vscode.Disposable.from();
  readDirectory = (): [] => [];
  createDirectory = refuse;
  delete = refuse;
  rename = refuse;

  private find(uri: vscode.Uri): MemoryFile {
    const file = this.files.get(uri.toString());
    if (!file) throw vscode.FileSystemError.FileNotFound(uri);
    return file;
  }
}

function refuse(): never {
  throw vscode.FileSystemError.NoPermissions();
}
