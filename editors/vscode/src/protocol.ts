// The messages of docs/protocol.md. The chat view imports this too, so it holds types only.

export interface Position {
  line: number;
  character: number;
}
export interface Range {
  start: Position;
  end: Position;
}
export interface TextEdit {
  range: Range;
  newText: string;
}

export type Mode = "act" | "plan";
export type Decision = "approve" | "reject" | "always_task" | "always_folder";
export type Outcome = "done" | "cancelled" | "failed" | "limit" | "misconfigured";

export interface Hunk {
  id: number;
  line: number;
  removed: string[];
  added: string[];
}
export interface ProposedFile {
  path: string;
  uri: string;
  hunks: Hunk[];
}
export interface Approval {
  id: string;
  effect: "read" | "edit" | "command" | "mcp";
  title: string;
  warnings: string[];
  diff: string;
  files: ProposedFile[];
  unsaved: string[];
  always: string;
}
export interface Tally {
  input: number;
  cached: number;
  output: number;
  cost: number | null;
}
export interface Image {
  mediaType: string;
  data: string;
}

export type Happening =
  | { type: "history"; events: Happening[]; running: boolean }
  | { type: "turn_started"; prompt: string; mode: Mode }
  | { type: "user_said" | "text" | "thinking" | "todos"; text: string }
  | { type: "step_started" }
  | { type: "call_streaming"; tool: string; characters: number }
  | { type: "retrying"; reason: string; seconds: number; attempt: number }
  | { type: "tool_started"; id: string; tool: string; title: string }
  | { type: "tool_output"; id: string; text: string }
  | { type: "tool_finished"; id: string; ok: boolean; summary: string; diff: string; output: string }
  | { type: "background"; id: number; command: string; running: boolean }
  | { type: "approval_asked"; approval: Approval }
  | { type: "approval_settled"; id: string; decision: Decision | "withdrawn" }
  | { type: "question_asked"; id: string; question: string; options: string[] }
  | { type: "question_settled"; id: string; answer: string | null }
  | { type: "usage"; turn: Tally; task: Tally; context: number; window: number; text: string }
  | { type: "downloading"; name: string; done: number; total: number }
  | { type: "notice"; text: string; level: "info" | "warning" }
  | { type: "turn_ended"; outcome: Outcome; answer: string; error: string };
export type TaskEvent = Happening & { taskId: string };

export interface ChangedFile {
  path: string;
  uri: string;
  movedFrom: string;
  summary: string;
  diff: string;
  hunks: { line: number; text: string }[];
  before?: string | null;
}
export interface Address {
  provider: string;
  url: string;
}
export interface Status extends Address {
  model: string;
  models: string[];
  suggest: boolean;
  suggestAddress: Address;
  mcp: { name: string; state: string; tools: string[]; error: string }[];
}
export interface Rewound {
  message: string;
  complete: boolean;
}

interface OfTask {
  taskId?: string;
}
interface OfFolder {
  uri?: string;
}

// Each entry is the parameters and the result.
export interface Commands {
  "tenon.task": [
    OfTask & OfFolder & { prompt: string; range?: Range; mode?: Mode; images?: Image[]; context?: string },
    { taskId: string },
  ];
  "tenon.cancel": [OfTask, { cancelled: boolean }];
  "tenon.stop": [OfTask & { id?: number }, { stopped: number }];
  "tenon.undo": [OfTask & { all?: boolean }, Rewound];
  "tenon.redo": [OfTask, Rewound];
  "tenon.answer": [
    { id: string; decision: Decision; reason?: string; hunks?: number[] } | { id: string; text: string },
    { accepted: boolean },
  ];
}

export interface Requests {
  "tenon/tasks": [OfFolder, { id: string; title: string; updated: number }[]];
  "tenon/history": [{ taskId: string }, null];
  "tenon/changes": [OfTask & { texts?: boolean }, ChangedFile[]];
  "tenon/complete": [OfFolder & { word: string }, { text: string; detail: string }[]];
  "tenon/status": [OfFolder & { connect?: boolean }, Status];
}

export interface ServerRequests {
  "tenon/sync": [object, null];
  "tenon/applyEdit": [{ uri: string; sha256: string; edits: TextEdit[] }, { applied: boolean }];
  "tenon/reload": [{ uris: string[] }, null];
  "tenon/move": [{ uri: string; newUri: string }, null];
  "tenon/diagnose": [{ uri: string }, { served: boolean }];
  "tenon/navigate": [
    { kind: "definition" | "references"; uri: string; position: Position },
    { locations: { uri: string; line: number }[] } | null,
  ];
  "tenon/rename": [
    { uri: string; position: Position; newName: string },
    { encoding: "utf-16"; changes: Record<string, TextEdit[]> } | null,
  ];
}

export interface Notifications {
  "tenon/editorState": {
    visibleFiles: string[];
    openTabs: string[];
    unsaved: string[];
    cursor?: { uri: string; line: number };
  };
  "tenon/diagnostics": { uri: string; diagnostics: unknown[] };
  "tenon/keys": { keys: (Address & { key: string })[] };
}
