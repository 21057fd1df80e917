// A waiting edit, and its review tabs.
import { posix } from "node:path";
import * as vscode from "vscode";
import { allTabs, sameUri, urisOf } from "../buffers/documents";
import type { Approval } from "../protocol";
import { Proposal, type Place } from "./proposal";
import type { Texts } from "./texts";

export function isReviewable({ files, deleted }: Approval): boolean {
  return files.length + deleted.length > 0;
}

export class WaitingEdit {
  private constructor(
    readonly approval: Approval,
    readonly proposals: Proposal[],
    private readonly texts: Texts,
  ) {
    for (const proposal of proposals) this.draw(proposal);
  }

  static async load(approval: Approval, texts: Texts): Promise<WaitingEdit> {
    const files = [...approval.files, ...approval.deleted].filter(
      (file, _, all) => file.hunks.length || all.length === 1,
    );
    const documents = await Promise.all(
      files.map(({ uri }) =>
        vscode.workspace.openTextDocument(vscode.Uri.parse(uri)).then(undefined, () => undefined),
      ),
    );
    // A file that cannot be opened is about to be created.
    const proposals = files.map((file, index) => new Proposal(file, documents[index]?.getText() ?? ""));
    return new WaitingEdit(approval, proposals, texts);
  }

  get places(): Place[] {
    return this.proposals.flatMap((proposal) => proposal.places);
  }

  /** By the file itself, or by its review. */
  proposalAt(uri: vscode.Uri): Proposal | undefined {
    return this.proposals.find((one) => [one.file.uri, this.shown(one)].some((own) => sameUri(own, uri)));
  }

  /** The document that shows this file's part. */
  shown({ file }: Proposal): vscode.Uri {
    return this.texts.uri(file.path, this.approval.id);
  }

  draw(proposal: Proposal): void {
    this.texts.set(this.shown(proposal), proposal.drawing().text);
  }

  /** Beside the active editor, since the user may be typing there. */
  async show(proposal: Proposal, { focus }: { focus: boolean }): Promise<void> {
    const { activeTabGroup } = vscode.window.tabGroups;
    const free = activeTabGroup.tabs.length ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
    const own = allTabs().find((tab) => urisOf(tab).some((uri) => this.owns(uri)));
    const count = this.proposals.length;
    const which = count > 1 ? ` ${this.proposals.indexOf(proposal) + 1}/${count}` : "";
    const next = proposal.undecided[0];
    const line = next && proposal.drawing().blocks.get(next)?.start;
    await vscode.commands.executeCommand(
      "vscode.open",
      this.shown(proposal),
      {
        viewColumn: own?.group.viewColumn ?? free,
        preserveFocus: !focus,
        preview: false,
        selection: line === undefined ? undefined : new vscode.Range(line, 0, line, 0),
      } satisfies vscode.TextDocumentShowOptions,
      `${posix.basename(proposal.file.path)} (Tenon's ${this.approval.files.length ? "edit" : "deletion"}${which})`,
    );
  }

  get isFocused(): boolean {
    return urisOf(vscode.window.tabGroups.activeTabGroup.activeTab).some((uri) => this.owns(uri));
  }

  close(): Promise<void> {
    return this.texts.close((uri) => this.owns(uri));
  }

  owns(uri: vscode.Uri): boolean {
    return uri.scheme === this.texts.scheme && uri.query === this.approval.id;
  }
}
