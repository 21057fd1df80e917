// One inline edit as the user sees it: its diff, its message and its buttons.
import * as vscode from "vscode";
import { isCell } from "../buffers/documents";
import { splitLines } from "../buffers/splices";
import type { Action } from "../diff/html";
import { InPlaceDiff, type DrawnHunk } from "../diff/inPlaceDiff";
import { FIX_COMMANDS } from "../fixes";
import type { Fix, InlineEditState, InlineHunk } from "../protocol";
import { CellPreview } from "./cellPreview";
import { joinCloseHunks } from "./joinHunks";

const MAX_SHORT_LINES = 16; // old and new together

/** Which keys act on an edit just now. A button names its key only then. */
interface ActiveKeys {
  verdictKeys: boolean;
  refineKey: boolean;
}

export class OpenEdit {
  /** What the input for a further instruction starts with. */
  draft = "";
  private version = 0; // of the document, when the state came
  private hunks: InlineHunk[] = [];
  private readonly diff = new InPlaceDiff();
  private readonly cellPreview: CellPreview | undefined;

  constructor(
    readonly document: vscode.TextDocument,
    public state: InlineEditState,
  ) {
    if (isCell(document.uri)) this.cellPreview = new CellPreview(document);
  }

  update(state: InlineEditState): void {
    const hasEnded = this.state.status === "streaming" && state.status !== "streaming";
    // A request that ends with a message has failed or changed nothing, so its instruction is kept.
    if (hasEnded) this.draft = state.message ? state.prompt : "";
    this.state = state;
    this.version = this.document.version;
    this.hunks = joinCloseHunks(state.hunks, splitLines(this.document.getText()));
  }

  draw(keys: ActiveKeys): void {
    // VS Code moves the drawing along with the typing, until the server says where the lines are now.
    if (this.version !== this.document.version) return;
    const { status, prompt, message, fixes, line, lineCount } = this.state;
    const note = message || (status === "streaming" ? "Tenon is writing…" : "");
    const controls = { label: prompt, note, actions: [...this.actions(keys), ...fixes.flatMap(fixButton)] };
    const hunks: DrawnHunk[] = this.hunks.map((hunk) => ({ ...hunk, label: prompt }));
    const [first] = hunks;
    const height = first ? first.line - line + first.lineCount + first.added.length : lineCount;
    const noLines = { lineCount: 0, removed: [], added: [] };
    // Below a tall edit the buttons would be out of sight, and in one of several boxes they would seem its own.
    if (height > MAX_SHORT_LINES || hunks.length > 1) hunks.unshift({ line, ...noLines, ...controls });
    else if (first) Object.assign(first, controls);
    else hunks.push({ line: line + lineCount, ...noLines, ...controls });
    this.diff.draw(this.document, hunks);
    this.cellPreview?.draw(this.state, controls.note, controls.actions);
  }

  /** A selection of whole lines ends at the start of the next one. */
  contains(selection: vscode.Selection): boolean {
    const lines = new vscode.Range(this.firstLine, 0, this.lastLine + 1, 0);
    return lines.contains(selection) && selection.start.line <= this.lastLine;
  }

  distanceTo(line: number): number {
    return Math.max(this.firstLine - line, line - this.lastLine, 0);
  }

  isVisibleIn({ document, visibleRanges }: vscode.TextEditor): boolean {
    if (document !== this.document) return false;
    // The new lines stand below the last old one, and may be all that is in view.
    return visibleRanges.some(
      ({ start, end }) => start.line <= this.lastLine + 1 && this.firstLine <= end.line,
    );
  }

  dispose(): void {
    this.diff.dispose();
    this.cellPreview?.dispose();
  }

  private get firstLine(): number {
    return Math.min(this.state.line, this.document.lineCount) - 1;
  }

  private get lastLine(): number {
    return this.firstLine + Math.max(this.state.lineCount - 1, 0);
  }

  private actions({ verdictKeys, refineKey }: ActiveKeys): Action[] {
    const { id, status, hunks } = this.state;
    const keys = {
      accept: verdictKeys ? " (Alt+Enter)" : "",
      reject: verdictKeys ? " (Esc)" : "",
      refine: refineKey ? " (Alt+K)" : "",
    };
    const button = (name: keyof typeof keys, title: string, look: Action["look"] = "secondary"): Action => ({
      label: title + keys[name],
      command: `tenon.inlineEdit.${name}`,
      args: [id],
      look,
    });
    if (status === "streaming") return [button("reject", "Cancel")];
    if (!hunks.length) return [button("refine", "Try Again", "primary"), button("reject", "Close")];
    return [button("accept", "Accept", "primary"), button("reject", "Reject"), button("refine", "Refine")];
  }
}

function fixButton(fix: Fix): Action[] {
  const labelAndCommand = FIX_COMMANDS[fix];
  if (!labelAndCommand) return [];
  const [label, command] = labelAndCommand;
  return [{ label, command, look: "secondary" }];
}
