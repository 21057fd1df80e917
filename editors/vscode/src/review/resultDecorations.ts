// Colours a result's hunks in their files. An extension cannot put lines between a file's own, so the
// removed ones are struck out at the ends of the new ones, and a hover has them whole.
import * as vscode from "vscode";
import { subscriptions } from "../subscriptions";
import { linesOf, type Change } from "./changes";
import { lineStyle, MINUS, PLUS } from "../diff/styles";

const MAX_SHOWN_LENGTH = 200; // characters of a removed line, outside the hover

export class ResultDecorations {
  private readonly addedLines = lineStyle("inserted", PLUS);
  private readonly deletedFile = lineStyle("removed", MINUS);
  private readonly gaps = vscode.window.createTextEditorDecorationType({
    isWholeLine: true,
    borderColor: new vscode.ThemeColor("editorGutter.deletedBackground"),
    borderStyle: "solid",
    borderWidth: "1px 0 0",
  });
  private readonly hovers = vscode.window.createTextEditorDecorationType({});
  private readonly removedLines = vscode.window.createTextEditorDecorationType({
    after: {
      color: new vscode.ThemeColor("descriptionForeground"),
      backgroundColor: new vscode.ThemeColor("diffEditor.removedTextBackground"),
      textDecoration: "line-through",
      margin: "0 0 0 3ch",
    },
  });

  constructor(private readonly changesIn: (uri: vscode.Uri) => Change[]) {
    subscriptions.push(
      vscode.Disposable.from(this.addedLines, this.deletedFile, this.gaps, this.hovers, this.removedLines),
      vscode.window.onDidChangeVisibleTextEditors(() => this.paint()),
    );
  }

  paint(): void {
    for (const editor of vscode.window.visibleTextEditors) {
      const { document } = editor;
      const changes = this.changesIn(document.uri);
      const deleted = changes.filter(({ file }) => file.kind === "delete");
      const edited = changes.filter(({ file }) => file.kind !== "delete");
      const gaps = edited.filter(({ hunk }) => !hunk.lineCount && hunk.removed.length);
      const mark = (change: Change): vscode.DecorationOptions => wholeHunk(document, change);
      editor.setDecorations(this.deletedFile, deleted.map(mark));
      editor.setDecorations(this.addedLines, edited.flatMap(addedLines));
      editor.setDecorations(this.gaps, gaps.map(mark));
      editor.setDecorations(this.hovers, edited.map(mark));
      editor.setDecorations(
        this.removedLines,
        edited.flatMap((change) => struckOutLines(document, change)),
      );
    }
  }
}

/** Returns a hunk's lines, without those that the user has typed among them. */
function addedLines({ hunk }: Change): vscode.Range[] {
  const numbers = Array.from({ length: hunk.lineCount }, (_, index) => hunk.line + index);
  const added = numbers.filter((number) => !hunk.typedLines.includes(number));
  return added.map((number) => new vscode.Range(number - 1, 0, number - 1, 0));
}

function wholeHunk(document: vscode.TextDocument, change: Change): vscode.DecorationOptions {
  const { first, last } = linesOf(change, document.lineCount);
  const range = document.lineAt(first).range.union(document.lineAt(last).range);
  const { file, hunk } = change;
  if (file.kind === "delete" || !hunk.removed.length) return { range };
  const diff = hunk.removed.map((line) => `-${line}`).join("\n");
  return { range, hoverMessage: new vscode.MarkdownString().appendCodeblock(diff, "diff") };
}

/** Puts each removed line beside a new one. The last new line takes all that are left. */
function struckOutLines(document: vscode.TextDocument, change: Change): vscode.DecorationOptions[] {
  const { first, last } = linesOf(change, document.lineCount);
  const removed = change.hunk.removed.map((line) => line.trim());
  const texts = removed.slice(0, last - first);
  if (removed.length > texts.length) texts.push(removed.slice(texts.length).join(" ↵ "));
  return texts.map((text, index) => {
    const { end } = document.lineAt(first + index).range;
    const contentText = text.slice(0, MAX_SHOWN_LENGTH);
    return { range: new vscode.Range(end, end), renderOptions: { after: { contentText } } };
  });
}
