// The latest changes of each open document, so that an edit can be moved past them.
import * as vscode from "vscode";
import { subscriptions } from "../subscriptions";
import { isUserText } from "./documents";
import { invertSplices, applySplices, type Splice } from "./splices";

const MAX_STEPS = 500;

/** What made one version of a document into the next. */
export interface VersionStep {
  from: number;
  to: number;
  splices: Splice[];
  inverse: Splice[];
}

interface Log {
  text: string;
  version: number;
  steps: VersionStep[];
}

export class ChangeHistory {
  private readonly logs = new WeakMap<vscode.TextDocument, Log>();

  constructor() {
    subscriptions.push(
      vscode.workspace.onDidOpenTextDocument((document) => this.begin(document)),
      vscode.workspace.onDidChangeTextDocument((event) => this.record(event)),
    );
    vscode.workspace.textDocuments.forEach((document) => this.begin(document));
  }

  /** Returns the steps from that version on, oldest first, or undefined if they are not known. */
  since(document: vscode.TextDocument, version: number): VersionStep[] | undefined {
    if (version === document.version) return [];
    const steps = this.logs.get(document)?.steps ?? [];
    const first = steps.findIndex((step) => step.from === version);
    return first < 0 ? undefined : steps.slice(first);
  }

  textAt(document: vscode.TextDocument, version: number): string | undefined {
    const steps = this.since(document, version);
    return steps?.reduceRight((text, { inverse }) => applySplices(text, inverse), document.getText());
  }

  private begin(document: vscode.TextDocument): void {
    if (isUserText(document.uri))
      this.logs.set(document, { text: document.getText(), version: document.version, steps: [] });
  }

  private record({ document, contentChanges }: vscode.TextDocumentChangeEvent): void {
    const log = this.logs.get(document);
    if (!log || log.version === document.version) return;
    const reported = contentChanges
      .map(({ rangeOffset: start, rangeLength, text }) => ({ start, end: start + rangeLength, text }))
      .toReversed();
    const text = document.getText();
    // VS Code lists a step's changes from the end backwards, unless it has joined several steps into one.
    const inOrder = reported.every(({ start }, index) => start >= (reported[index - 1]?.end ?? 0));
    const known = inOrder && applySplices(log.text, reported) === text;
    const splices = known ? reported : [{ start: 0, end: log.text.length, text }];
    const step = {
      from: log.version,
      to: document.version,
      splices,
      inverse: invertSplices(log.text, splices),
    };
    this.logs.set(document, { text, version: step.to, steps: [...log.steps.slice(1 - MAX_STEPS), step] });
  }
}
