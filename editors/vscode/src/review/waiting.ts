// A waiting edit, and its diff tabs.
import { posix } from "node:path";
import * as vscode from "vscode";
import { allTabs, sameUri, urisOf } from "../buffers/documents";
import type { Approval } from "../protocol";
import { Proposal, splitLines, type Place } from "./proposal";
import type { Texts } from "./texts";

/** A deletion lists no files. Its diff holds all the lines that would go. */
const DELETION = /^--- a\/(.*)\n\+\+\+ \/dev\/null\n/;

export function isReviewable({ files, diff }: Approval): boolean {
  return files.length > 0 || DELETION.test(diff);
}

function deletion({ diff }: Approval): Proposal {
  const [header = "", path = ""] = DELETION.exec(diff) ?? [];
  const body = splitLines(diff.slice(header.length));
  const removed = body.filter((line) => line.startsWith("-")).map((line) => line.slice(1));
  const file = { path, uri: "deleted:/", hunks: [{ id: 0, line: 1, removed, added: [] }] };
  return new Proposal(file, [...removed, ""].join("\n"));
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
    if (!approval.files.length) return new WaitingEdit(approval, [deletion(approval)], texts);
    const files = approval.files.filter((file) => file.hunks.length || approval.files.length === 1);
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

  /** By the file itself, or by either side of its diff. */
  proposalAt(uri: vscode.Uri): Proposal | undefined {
    return this.proposals.find((one) => [one.file.uri, ...this.sides(one)].some((own) => sameUri(own, uri)));
  }

  sides({ file }: Proposal): [now: vscode.Uri, proposed: vscode.Uri] {
    const { id } = this.approval;
    return [this.texts.uri(file.path, `${id}/now`), this.texts.uri(file.path, `${id}/proposed`)];
  }

  draw(proposal: Proposal): void {
    const [now, proposed] = this.sides(proposal);
    this.texts.set(now, proposal.current);
    this.texts.set(proposed, proposal.proposed().text);
  }

  /** Beside the active editor, since the user may be typing there. */
  async show(proposal: Proposal, { focus }: { focus: boolean }): Promise<void> {
    const { activeTabGroup } = vscode.window.tabGroups;
    const free = activeTabGroup.tabs.length ? vscode.ViewColumn.Beside : vscode.ViewColumn.Active;
    const own = allTabs().find((tab) => urisOf(tab).some((uri) => this.owns(uri)));
    const count = this.proposals.length;
    const which = count > 1 ? ` ${this.proposals.indexOf(proposal) + 1}/${count}` : "";
    const next = proposal.undecided[0];
    const line = next && proposal.proposed().starts.get(next);
    await vscode.commands.executeCommand(
      "vscode.diff",
      ...this.sides(proposal),
      `${posix.basename(proposal.file.path)} (Tenon's ${this.approval.files.length ? "edit" : "deletion"}${which})`,
      {
        viewColumn: own?.group.viewColumn ?? free,
        preserveFocus: !focus,
        preview: false,
        selection: line === undefined ? undefined : new vscode.Range(line, 0, line, 0),
      } satisfies vscode.TextDocumentShowOptions,
    );
  }

  close(): Promise<void> {
    return this.texts.close((uri) => this.owns(uri));
  }

  owns(uri: vscode.Uri): boolean {
    return uri.scheme === this.texts.scheme && uri.query.startsWith(`${this.approval.id}/`);
  }
}
