// Shows an inline edit in a notebook's cell, where VS Code makes no room between lines.
// Each hunk's beginning stands at the end of its old line, and a hover has the whole diff and the buttons.
import * as vscode from "vscode";
import { actionsHtml, addedLinesHtml, noteHtml, type Action } from "../diff/html";
import type { InlineEditState } from "../protocol";
import { inOneLine } from "../suggest/preview";

export class CellPreview {
  private readonly style = vscode.window.createTextEditorDecorationType({
    after: {
      color: new vscode.ThemeColor("editor.foreground"),
      backgroundColor: new vscode.ThemeColor("diffEditor.insertedTextBackground"),
      margin: "0 0 0 2ch",
    },
  });
  private readonly hoverProvider: vscode.Disposable;
  private hover: vscode.Hover | undefined;
  private status: InlineEditState["status"] = "streaming";

  constructor(private readonly cell: vscode.TextDocument) {
    this.hoverProvider = vscode.languages.registerHoverProvider(
      { scheme: cell.uri.scheme },
      { provideHover: (document) => (document === cell ? this.hover : undefined) },
    );
  }

  draw({ status, line, hunks }: InlineEditState, note: string, actions: Action[]): void {
    const marks = hunks.map((hunk) => this.mark(hunk.line, hunk.added.join("\n").trimStart()));
    if (!hunks.length) marks.push(this.mark(line, note));
    for (const editor of vscode.window.visibleTextEditors)
      editor.setDecorations(this.style, editor.document === this.cell ? marks : []);

    const newLines = hunks.flatMap((hunk) => addedLinesHtml(hunk.removed, hunk.added, hunk.line));
    const pages = [...newLines, noteHtml(note) + actionsHtml(actions)].map((html) => {
      const page = new vscode.MarkdownString(html);
      page.supportHtml = true;
      page.isTrusted = { enabledCommands: actions.map(({ command }) => command) };
      return page;
    });
    this.hover = new vscode.Hover(pages);
    const hasEnded = this.status === "streaming" && status !== "streaming";
    this.status = status;
    if (hasEnded && vscode.window.activeTextEditor?.document === this.cell)
      void vscode.commands.executeCommand("editor.action.showHover", { focus: "noAutoFocus" });
  }

  dispose(): void {
    vscode.Disposable.from(this.style, this.hoverProvider).dispose();
    void vscode.commands.executeCommand("editor.action.hideHover");
  }

  private mark(line: number, text: string): vscode.DecorationOptions {
    const { end } = this.cell.lineAt(Math.min(line, this.cell.lineCount) - 1).range;
    return { range: new vscode.Range(end, end), renderOptions: { after: { contentText: inOneLine(text) } } };
  }
}
