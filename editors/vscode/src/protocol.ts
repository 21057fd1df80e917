// The messages of docs/reference/protocol.md. The chat view imports this too, so it holds types only.

import type { Event, HistoryEvent, Position, ProviderAddress, Range } from "./generated";
import type { InlineEditState, Requests, Review, Roster, TaskState } from "./generated";

export type * from "./generated";

export interface TextEdit {
  range: Range;
  newText: string;
}

export type TaskEvent = (Event | HistoryEvent) & { taskId: string };

export type ServerState =
  { name: "starting" | "running" | "crashed" } | { name: "down"; problem: string; missing?: boolean };

export interface NextEdit {
  id: string;
  /** The version is null while the file is not open. */
  textDocument: { uri: string; version: number | null };
  range: Range;
  text: string;
  /** Says what to write at a place for which there is no ready text. */
  note?: string;
}

export interface DiagnoseResult {
  served: boolean;
  /** The report that was sent before this answer holds for the current text. */
  checked: boolean;
  pending?: boolean;
  error?: string;
}

// Each entry is the parameters and the result.
export interface ClientRequests extends Requests {
  "tenon/nextEdit": [
    { textDocument: { uri: string }; position: Position; automatic: boolean },
    { edits: NextEdit[] },
  ];
}

export interface ServerRequests {
  "tenon/sync": [object, null];
  "tenon/applyEdit": [
    { uri: string; version: number; sha256: string; edits: TextEdit[]; save?: boolean },
    { applied: boolean; write?: { old: string; new: string } },
  ];
  "tenon/reload": [{ uris: string[] }, null];
  "tenon/willMove": [{ uri: string }, null];
  "tenon/move": [{ uri: string; newUri: string }, { refused: string } | null];
  "tenon/diagnose": [{ uri: string; waitMs: number }, DiagnoseResult];
  "tenon/navigate": [
    { kind: "definition" | "references"; uri: string; position: Position },
    { locations: { uri: string; line: number }[] } | null,
  ];
  "tenon/rename": [
    { uri: string; position: Position; newName: string },
    { encoding: "utf-16"; changes: Record<string, TextEdit[]> } | null,
  ];
}

export interface ServerNotifications {
  "tenon/event": TaskEvent;
  "tenon/state": TaskState;
  "tenon/review": Review;
  "tenon/roster": Roster;
  "tenon/inlineEdit": InlineEditState;
}

export interface Notifications {
  "workspace/didChangeConfiguration": { settings: null };
  "textDocument/didOpen": {
    textDocument: { uri: string; languageId: string; version: number; text: string };
  };
  "textDocument/didChange": {
    textDocument: { uri: string; version: number };
    contentChanges: { range: Range; text: string }[];
  };
  "textDocument/didSave": { textDocument: { uri: string } };
  "textDocument/didClose": { textDocument: { uri: string } };
  "tenon/editorState": {
    visibleFiles: string[];
    openTabs: string[];
    unsaved: string[];
    cursor?: { uri: string; line: number };
    selection?: { uri: string; range: Range };
    cells: string[];
    focused: boolean;
  };
  "tenon/diagnostics": { uri: string; version?: number; diagnostics: unknown[] };
  "tenon/viewing": { taskId: string | null; leftRunning: boolean };
  "tenon/dismissEdit": { id: string };
  "tenon/keys": { keys: (ProviderAddress & { key: string })[] };
}
