// A waiting edit, and its review tabs.
import { posix } from "node:path";
import * as vscode from "vscode";
import { allTabs, PROPOSAL_SCHEME, sameUri, urisOf } from "../buffers/documents";
import type { NotebookBuffers } from "../notebooks/notebookBuffers";
import type { Approval, ProposedText } from "../protocol";
import type { EditableProposals } from "./editableProposals";
import { Proposal, type Place } from "./proposal";
import type { ReadOnlyDocuments } from "./readOnlyDocuments";

export function isReviewable({ files, deleted }: Approval): boolean {
  return files.length + deleted.length > 0;
}

export class WaitingEdit {
  private constructor(
    readonly approval: Approval,
    readonly proposals: Proposal[],
    private readonly texts: ReadOnlyDocuments,
    private readonly drafts: EditableProposals,
  ) {
    for (const proposal of proposals) this.draw(proposal);
  }

  static async load(
    approval: Approval,
    texts: ReadOnlyDocuments,
    drafts: EditableProposals,
    notebooks: NotebookBuffers,
  ): Promise<WaitingEdit> {
    const files = [...approval.files, ...approval.deleted].filter(
      (file, _, all) => file.hunks.length || all.length === 1,
    );
    const documents = await Promise.all(
      files.map(({ uri }) =>
        vscode.workspace.openTextDocument(vscode.Uri.parse(uri)).then(undefined, () => undefined),
      ),
    );
    // A file that cannot be opened is about to be created.
    const proposals = files.map((file, index) => {
      const text = notebooks.get(file.uri)?.text ?? documents[index]?.getText();
      return new Proposal(file, text ?? "");
    });
    return new WaitingEdit(approval, proposals, texts, drafts);
  }

  get places(): Place[] {
    return this.proposals.flatMap((proposal) => proposal.places);
  }

  /** By the file itself, or by its review. */
  proposalAt(uri: vscode.Uri): Proposal | undefined {
    return this.proposals.find((one) =>
      [one.file.uri, this.shown(one), this.draft(one)].some((own) => sameUri(own, uri)),
    );
  }

  /** The document that shows this file's part. */
  shown({ file }: Proposal): vscode.Uri {
    return this.texts.uri(file.path, this.approval.id);
  }

  /** The user's own version of this file, once they have asked to change the proposal. */
  ownText(proposal: Proposal): string | undefined {
    return this.drafts.text(this.draft(proposal));
  }

  /** From here on the file is decided as a whole, since its hunks no longer say what would be written. */
  async change(proposal: Proposal, { before, after }: ProposedText): Promise<void> {
    if (this.ownText(proposal) === undefined) {
      const whole = before === null || proposal.places.every(({ verdict }) => verdict !== "rejected");
      this.drafts.begin(this.draft(proposal), whole ? after : proposal.appliedTo(before));
      for (const place of proposal.places) place.verdict = undefined;
      this.texts.set(this.old(proposal), before ?? "");
    }
    await this.show(proposal, { focus: true });
    const reviews = allTabs().filter((tab) =>
      urisOf(tab)
        .slice(0, 1)
        .some((uri) => sameUri(uri, this.shown(proposal))),
    );
    await vscode.window.tabGroups.close(reviews, true);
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
    const isOwn = this.ownText(proposal) !== undefined;
    const line = next && (isOwn ? next.hunk.line - 1 : proposal.drawing().blocks.get(next)?.start);
    const options: vscode.TextDocumentShowOptions = {
      viewColumn: own?.group.viewColumn ?? free,
      preserveFocus: !focus,
      preview: false,
      selection: line === undefined ? undefined : new vscode.Range(line, 0, line, 0),
    };
    const kind = isOwn ? "edit, yours to change" : this.approval.files.length ? "edit" : "deletion";
    const title = `${posix.basename(proposal.file.path)} (Tenon's ${kind}${which})`;
    if (isOwn)
      await vscode.commands.executeCommand(
        "vscode.diff",
        this.old(proposal),
        this.draft(proposal),
        title,
        options,
      );
    else await vscode.commands.executeCommand("vscode.open", this.shown(proposal), options, title);
  }

  get isFocused(): boolean {
    return urisOf(vscode.window.tabGroups.activeTabGroup.activeTab).some((uri) => this.owns(uri));
  }

  get isChanged(): boolean {
    return this.proposals.some((proposal) => this.drafts.isChanged(this.draft(proposal)));
  }

  /** What the user has typed into an edit that they did not get to answer stays open. */
  async close({ answered }: { answered: boolean }): Promise<void> {
    const drafts = this.proposals.map((proposal) => this.draft(proposal));
    const kept = drafts.filter((uri) => !answered && this.drafts.isChanged(uri));
    for (const uri of drafts) if (!kept.includes(uri)) await this.drafts.close(uri);
    await this.texts.close((uri) => this.owns(uri) && !(uri.fragment && kept.length));
  }

  owns(uri: vscode.Uri): boolean {
    return [this.texts.scheme, PROPOSAL_SCHEME].includes(uri.scheme) && uri.query === this.approval.id;
  }

  private draft(proposal: Proposal): vscode.Uri {
    return this.shown(proposal).with({ scheme: PROPOSAL_SCHEME });
  }

  private old(proposal: Proposal): vscode.Uri {
    return this.shown(proposal).with({ fragment: "old" });
  }
}
