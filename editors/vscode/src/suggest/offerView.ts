// Shows an offer in place or as a hint, and tells the key bindings what is shown.
import { posix } from "node:path";
import * as vscode from "vscode";
import { subscriptions } from "../subscriptions";
import { isIndentation, showsLine, type Offer } from "./offer";
import { asDiff, inOneLine } from "./preview";
import { SnippetGuess } from "./snippetGuess";

export class OfferView {
  private readonly change = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("diffEditor.removedTextBackground"),
    textDecoration: "line-through",
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.infoForeground"),
    rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
    after: {
      color: new vscode.ThemeColor("editor.foreground"),
      backgroundColor: new vscode.ThemeColor("diffEditor.insertedTextBackground"),
    },
  });
  private readonly label = vscode.window.createTextEditorDecorationType({
    after: {
      color: new vscode.ThemeColor("editorCodeLens.foreground"),
      fontStyle: "italic",
      margin: "0 0 0 3ch",
    },
  });
  private readonly painted = new Set<vscode.TextEditor>();
  private readonly context = new Map<string, string | boolean>();
  private readonly snippet = new SnippetGuess();

  constructor() {
    subscriptions.push(this.change, this.label);
  }

  get isShowing(): boolean {
    return this.painted.size > 0;
  }

  /** While the completion list is open, Tab is the list's. */
  show(offer: Offer, active: vscode.TextEditor, isListOpen: boolean): void {
    const takesTab = offer.takesTab(active) && !isListOpen;
    const namesTab = takesTab && !this.snippet.isActiveIn(active);
    for (const editor of vscode.window.visibleTextEditors) {
      const showsChange = editor.document === offer.document && !offer.note;
      editor.setDecorations(this.change, showsChange ? [change(offer)] : []);
      editor.setDecorations(this.label, editor === active ? [label(offer, editor, namesTab)] : []);
      this.painted.add(editor);
    }
    this.setContext("tenon.nextEditVisible", true);
    // The binding checks the kind of place itself, so that Enter and then Tab indents with no round trip.
    const place = isIndentation(active.document, active.selection.active) ? "inIndentation" : "inText";
    this.setContext("tenon.nextEditTab", takesTab && place);
  }

  /** Sends nothing if nothing is shown, since it runs at every key. */
  hide(): void {
    this.setContext("tenon.nextEditTab", false);
    this.setContext("tenon.nextEditVisible", false);
    for (const editor of vscode.window.visibleTextEditors) {
      if (!this.painted.has(editor)) continue;
      editor.setDecorations(this.change, []);
      editor.setDecorations(this.label, []);
    }
    this.painted.clear();
  }

  private setContext(key: string, value: string | boolean): void {
    if (this.context.get(key) === value) return;
    this.context.set(key, value);
    void vscode.commands.executeCommand("setContext", key, value);
  }
}

function change({ document, range, text }: Offer): vscode.DecorationOptions {
  const head = document.lineAt(range.start).text.slice(0, range.start.character);
  const tail = document.lineAt(range.end).text.slice(range.end.character);
  const diff = asDiff(head + document.getText(range) + tail, head + text + tail);
  return {
    range,
    hoverMessage: new vscode.MarkdownString(diff),
    renderOptions: { after: { contentText: inOneLine(text), margin: range.isEmpty ? "0" : "0 0 0 1ch" } },
  };
}

function label(offer: Offer, editor: vscode.TextEditor, namesTab: boolean): vscode.DecorationOptions {
  const note = offer.note ? `: ${offer.note}` : "";
  if (offer.isVisibleIn(editor)) {
    const action = offer.isSeenIn(editor) ? "Tab to accept" : "Tab to jump here";
    return afterLine(editor, offer.range.start.line, (namesTab ? action : "Next edit") + note);
  }
  const file = editor.document === offer.document ? "" : ` of ${posix.basename(offer.document.uri.path)}`;
  const action = namesTab ? "Tab to jump to" : "Next edit at";
  return afterLine(editor, hintLine(editor), `${action} line ${offer.range.start.line + 1}${file}${note}`);
}

/** Returns the cursor's line, unless the user has scrolled away from it. */
function hintLine(editor: vscode.TextEditor): number {
  const cursor = editor.selection.active.line;
  const visible = editor.visibleRanges[0];
  if (!visible || showsLine(editor, cursor)) return cursor;
  return Math.floor((visible.start.line + visible.end.line) / 2);
}

function afterLine(editor: vscode.TextEditor, line: number, contentText: string): vscode.DecorationOptions {
  const { end } = editor.document.lineAt(Math.min(line, editor.document.lineCount - 1)).range;
  return { range: new vscode.Range(end, end), renderOptions: { after: { contentText } } };
}
