// Written by scripts/typescript_types.py from the server's types. Run that; do not edit this.

export type Mode = "act" | "plan";

export type Outcome = "done" | "cancelled" | "failed" | "limit" | "misconfigured";

export type Decision = "approve" | "always_task" | "always_folder" | "reject";

export type Verdict = "accepted" | "rejected";

export type Fix = "choose_model" | "choose_provider" | "set_key" | "open_settings" | "continue" | "new_task" | "show_log";

export type CallKind = "read" | "search" | "edit" | "move" | "delete" | "command" | "mcp" | "web" | "subagent" | "other";

export interface TurnStarted {
  prompt: string;
  mode: Mode;
  attachments: string[];
  type: "turn_started";
}

export interface UserMessageEvent {
  text: string;
  attachments: string[];
  queued: number;
  type: "user_said";
}

export interface StepStarted {
  type: "step_started";
}

export interface TextDelta {
  text: string;
  type: "text";
}

export interface ThinkingDelta {
  text: string;
  type: "thinking";
}

export interface CallStreaming {
  tool: string;
  characters: number;
  type: "call_streaming";
}

export interface Retrying {
  reason: string;
  seconds: number;
  attempt: number;
  type: "retrying";
}

export interface ToolStarted {
  id: string;
  tool: string;
  title: string;
  kind: CallKind;
  paths: string[];
  subagent: string;
  type: "tool_started";
}

export interface ToolOutput {
  id: string;
  text: string;
  type: "tool_output";
}

export interface ToolFinished {
  id: string;
  ok: boolean;
  summary: string;
  diff: string;
  output: string;
  exitCode: number | null;
  onlyExitCode: boolean;
  type: "tool_finished";
}

export interface BackgroundCommandEvent {
  id: number;
  command: string;
  running: boolean;
  type: "background";
}

export interface ProposedHunk {
  id: number;
  line: number;
  removed: string[];
  added: string[];
}

export interface ProposedFile {
  path: string;
  uri: string;
  hunks: ProposedHunk[];
}

export interface Approval {
  id: string;
  effect: "read" | "edit" | "command" | "mcp" | "web";
  title: string;
  warnings: string[];
  diff: string;
  files: ProposedFile[];
  unsaved: string[];
  always: string;
  callId: string;
  deleted: ProposedFile[];
  subject: string;
  tips: string[];
}

export interface ApprovalAsked {
  approval: Approval;
  type: "approval_asked";
}

export interface ApprovalSettled {
  id: string;
  decision: Decision | "withdrawn";
  type: "approval_settled";
}

export interface QuestionAsked {
  id: string;
  question: string;
  options: string[];
  type: "question_asked";
}

export interface QuestionSettled {
  id: string;
  answer: string | null;
  type: "question_settled";
}

export interface Todo {
  text: string;
  done: boolean;
  depth: number;
}

export interface Todos {
  text: string;
  items: Todo[];
  type: "todos";
}

export interface Notice {
  text: string;
  level: "info" | "warning";
  topic: "compaction" | "left_out" | "background" | "lost_edit" | "edits_back" | "merge" | "stale_receipt" | "untrusted" | null;
  type: "notice";
}

export interface DownloadProgress {
  name: string;
  done: number;
  total: number;
  type: "downloading";
}

export interface UsageTotals {
  input: number;
  cached: number;
  output: number;
  cost: number | null;
  atLeast: boolean;
}

export interface UsageEvent {
  turn: UsageTotals;
  task: UsageTotals;
  context: number;
  window: number;
  text: string;
  model: string;
  taskText: string;
  type: "usage";
}

export interface Image {
  mediaType: string;
  data: string;
  type: "image";
}

export interface DraftSelection {
  uri: string;
  path: string;
  label: string;
  firstLine: number;
  lastLine: number;
  text: string;
}

export interface DraftText {
  name: string;
  text: string;
  about: string;
}

export interface DraftAttachments {
  images: Image[];
  selections: DraftSelection[];
  texts: DraftText[];
}

export interface MessageReturned {
  text: string;
  attachments: DraftAttachments;
  type: "message_returned";
}

export interface HistoryInvalidated {
  type: "outdated";
}

export interface TaskDeleted {
  type: "deleted";
}

export interface RefusedCall {
  id: string;
  tool: string;
  title: string;
}

export interface CheckSummary {
  command: string;
  status: "passed" | "failed" | "not_run";
}

export interface TurnEnded {
  outcome: Outcome;
  answer: string;
  error: string;
  changed: string[];
  refused: RefusedCall[];
  cost: number | null;
  text: string;
  declined: boolean;
  cause: string;
  keyProblem: "missing" | "unavailable" | "refused" | null;
  checks: CheckSummary[];
  newErrors: string[];
  verdict: "verified" | "passes_without" | "fails_with" | "no_tests" | "inconclusive" | null;
  fixes: Fix[];
  type: "turn_ended";
}

export type Event = TurnStarted | UserMessageEvent | StepStarted | TextDelta | ThinkingDelta | CallStreaming | Retrying | ToolStarted | ToolOutput | ToolFinished | BackgroundCommandEvent | ApprovalAsked | ApprovalSettled | QuestionAsked | QuestionSettled | Todos | Notice | DownloadProgress | UsageEvent | MessageReturned | HistoryInvalidated | TaskDeleted | TurnEnded;

export interface QueuedMessage {
  id: number;
  text: string;
}

export interface RunningCommand {
  id: number;
  command: string;
}

export interface TaskState {
  taskId: string;
  title: string;
  mode: Mode;
  running: boolean;
  unfinished: boolean;
  waiting: "approval" | "question" | null;
  activity: string;
  detail: string;
  canUndo: boolean;
  canRedo: boolean;
  silentFor: number;
  elsewhere: boolean;
  parent: string;
  queued: QueuedMessage[];
  planReady: boolean;
  model: string;
  gauge: string;
  activityKind: "working" | "thinking" | "writing" | "downloading" | "backoff" | "retrying" | "silent" | "waiting" | null;
  background: RunningCommand[];
  mine: boolean;
  worktree: string;
  unmerged: boolean;
  conflicts: string[];
  usage: string;
  undone: boolean;
}

export interface HistoryEvent {
  events: Event[];
  running: boolean;
  state: TaskState;
  type: "history";
}

export interface ReviewHunk {
  id: number;
  number: number;
  line: number;
  proposedLine: number;
  lineCount: number;
  removed: string[];
  added: string[];
  touched: boolean;
  verdict: Verdict | null;
  note: string;
  typedLines: number[];
  diff: string;
  comment: string;
}

export interface ReviewFile {
  path: string;
  uri: string;
  kind: "edit" | "create" | "delete";
  revised: boolean;
  diff: string;
  version: number | null;
  hunks: ReviewHunk[];
}

export interface Review {
  id: string;
  taskId: string;
  title: string;
  warnings: string[];
  always: string;
  status: "waiting" | "answered" | "withdrawn" | "closed";
  files: ReviewFile[];
  kind: "proposal" | "result";
  running: boolean;
}

export interface RosterEntry {
  taskId: string;
  title: string;
  status: "waiting" | "running" | "failed" | "done";
  mine: boolean;
  watched: boolean;
}

export interface Roster {
  tasks: RosterEntry[];
  alert: RosterEntry | null;
  reopen: string | null;
}

export interface InlineHunk {
  line: number;
  lineCount: number;
  removed: string[];
  added: string[];
  touched: boolean;
}

export interface InlineEditState {
  id: string;
  uri: string;
  version: number;
  status: "streaming" | "ready" | "failed" | "closed";
  prompt: string;
  line: number;
  lineCount: number;
  hunks: InlineHunk[];
  text: string;
  message: string;
  fixes: Fix[];
}

export interface Position {
  line: number;
  character: number;
}

export interface Range {
  start: Position;
  end: Position;
}

export interface ImageArgument {
  mediaType: "image/png" | "image/jpeg" | "image/gif" | "image/webp";
  data: string;
}

export interface SelectionArgument {
  uri: string;
  firstLine: number;
  lastLine: number;
  text: string;
}

export interface TextArgument {
  text: string;
  name?: string;
  about?: string;
}

export interface TaskArgument {
  taskId?: string | null;
  prompt: string;
  uri?: string | null;
  range?: Range | null;
  mode?: Mode | null;
  context?: string;
  show?: boolean;
  worktree?: boolean;
  images?: ImageArgument[];
  selections?: SelectionArgument[];
  texts?: TextArgument[];
}

export interface SendResult {
  taskId: string;
}

export interface InputArgument {
  taskId?: string | null;
  prompt: string;
  uri?: string | null;
  range?: Range | null;
  mode?: Mode | null;
  context?: string;
  show?: boolean;
  worktree?: boolean;
  images?: ImageArgument[];
  selections?: SelectionArgument[];
  texts?: TextArgument[];
  handles?: string[];
}

export interface ContextRow {
  name: string;
  source: string;
  tokens: number | null;
  detail: string;
}

export interface ContextSection {
  title: string;
  rows: ContextRow[];
}

export interface ContextPart {
  name: string;
  tokens: number;
}

export interface ContextReport {
  sections: ContextSection[];
  window: number;
  used: number;
  parts: ContextPart[];
  note: string;
}

export interface SubmitResult {
  taskId: string | null;
  mode: Mode | null;
  sent: boolean;
  notice: string;
  ok: boolean;
  command: string;
  argument: string;
  draft: string;
  worktree: boolean;
  attachments: DraftAttachments;
  context: ContextReport | null;
}

export interface ModeArgument {
  taskId?: string | null;
  mode: Mode;
}

export interface OpenArgument {
  taskId?: string | null;
  uri?: string | null;
  new?: boolean;
}

export interface OpenResult {
  taskId: string;
  uri: string;
}

export interface SendArgument {
  uri: string;
  mode?: Mode | null;
  keepMode?: boolean;
}

export interface TaskIdArgument {
  taskId?: string | null;
}

export interface CancelResult {
  cancelled: boolean;
}

export interface StopArgument {
  taskId?: string | null;
  id?: number | null;
}

export interface StopResult {
  stopped: number;
}

export interface UndoArgument {
  taskId?: string | null;
  skip?: boolean;
  all?: boolean;
  preview?: boolean;
  doubtful?: boolean;
}

export interface UndoReport {
  message: string;
  complete: boolean;
  files: string[];
  doubtful: string[];
}

export interface RedoArgument {
  taskId?: string | null;
  skip?: boolean;
}

export interface RewindArgument {
  taskId?: string | null;
  turn?: number | null;
  message?: number | null;
  keepFiles?: boolean;
}

export interface RewindReport {
  message: string;
  complete: boolean;
  files: string[];
  doubtful: string[];
  prompt: string;
  mode: Mode;
  attachments: DraftAttachments;
}

export interface RenameArgument {
  taskId?: string | null;
  title: string;
}

export interface DeleteArgument {
  taskId: string;
  discard?: boolean;
}

export interface DeleteReport {
  deleted: boolean;
  unmerged: boolean;
  message: string;
}

export interface MergeArgument {
  taskId?: string | null;
  resolve?: boolean;
  protected?: boolean;
}

export interface MergeReport {
  message: string;
  complete: boolean;
  files: string[];
  doubtful: string[];
  conflicts: string[];
  prompt: string;
}

export interface CommitArgument {
  taskId?: string | null;
  message?: string | null;
  doubtful?: boolean;
}

export interface CommitReport {
  committed: boolean;
  message: string;
  files: string[];
  report: string;
  complete: boolean;
}

export interface TrustArgument {
  uri?: string | null;
  digest: string;
  taskId?: string | null;
}

export interface TrustSection {
  heading: string;
  lines: string[];
}

export interface TrustCard {
  digest: string;
  summary: string;
  sections: TrustSection[];
}

export interface TrustResult {
  trusted: boolean;
  message: string;
  untrusted: TrustCard | null;
}

export interface FileText {
  path: string;
  text: string;
}

export interface AnswerArgument {
  id: string;
  decision?: Decision | null;
  reason?: string;
  hunks?: number[] | null;
  changed?: FileText[];
  text?: string | null;
}

export interface AnswerResult {
  accepted: boolean;
}

export interface DecideArgument {
  id: string;
  verdict?: Verdict | null;
  hunk?: number | null;
  path?: string | null;
  reason?: string;
  hold?: boolean;
}

export interface DecideResult {
  accepted: boolean;
  next: number | null;
}

export interface ReviseArgument {
  id: string;
  path: string;
  text: string;
}

export interface ReviewResult {
  id: string;
  next: number | null;
}

export interface CommentArgument {
  id: string;
  hunk: number;
  text: string;
}

export interface ApprovalIdArgument {
  id: string;
}

export interface FindingArgument {
  finding: string;
}

export interface EditArgument {
  uri: string;
  range: Range;
  prompt: string;
  preview?: boolean;
}

export interface EditResult {
  id: string;
}

export interface RefineEditArgument {
  id: string;
  prompt?: string;
}

export interface EditIdArgument {
  id: string;
}

export interface Commands {
  "tenon.task": [TaskArgument, SendResult];
  "tenon.input": [InputArgument, SubmitResult];
  "tenon.mode": [ModeArgument, null];
  "tenon.open": [OpenArgument, OpenResult];
  "tenon.send": [SendArgument, SendResult];
  "tenon.cancel": [TaskIdArgument, CancelResult];
  "tenon.stop": [StopArgument, StopResult];
  "tenon.undo": [UndoArgument, UndoReport];
  "tenon.redo": [RedoArgument, UndoReport];
  "tenon.rewind": [RewindArgument, RewindReport];
  "tenon.rename": [RenameArgument, null];
  "tenon.delete": [DeleteArgument, DeleteReport];
  "tenon.merge": [MergeArgument, MergeReport];
  "tenon.discard": [TaskIdArgument, MergeReport];
  "tenon.commit": [CommitArgument, CommitReport];
  "tenon.trust": [TrustArgument, TrustResult];
  "tenon.answer": [AnswerArgument, AnswerResult];
  "tenon.decide": [DecideArgument, DecideResult];
  "tenon.revise": [ReviseArgument, AnswerResult];
  "tenon.review": [TaskIdArgument, ReviewResult];
  "tenon.comment": [CommentArgument, SendResult];
  "tenon.closeReview": [ApprovalIdArgument, null];
  "tenon.fixFinding": [FindingArgument, SendResult];
  "tenon.dismissFinding": [FindingArgument, null];
  "tenon.edit": [EditArgument, EditResult];
  "tenon.refineEdit": [RefineEditArgument, null];
  "tenon.acceptEdit": [EditIdArgument, AnswerResult];
  "tenon.rejectEdit": [EditIdArgument, null];
}

export type Argument = object;

export interface AttachResult {
  taskId: string | null;
  outlivesWindow: boolean;
}

export interface TasksArgument {
  uri?: string | null;
  query?: string;
}

export interface TaskSummary {
  id: string;
  title: string;
  updated: number;
  status: "running" | "waiting" | "interrupted" | "failed" | "stopped" | "done";
  elsewhere: boolean;
  unseen: boolean;
  worktree: boolean;
  unmerged: boolean;
  conflicts: string[];
  match: string;
}

export interface ChangesArgument {
  taskId?: string | null;
  texts?: boolean;
}

export interface ChangedLocation {
  line: number;
  text: string;
}

export interface ChangedFile {
  path: string;
  uri: string;
  movedFrom: string;
  summary: string;
  diff: string;
  hunks: ChangedLocation[];
  before: string | null;
  kind: "created" | "deleted" | "moved" | "edited";
}

export interface CompleteArgument {
  uri?: string | null;
  word: string;
  handles?: string[];
}

export interface SlashCompletion {
  text: string;
  detail: string;
}

export interface StatusArgument {
  uri?: string | null;
  taskId?: string | null;
  connect?: boolean;
  listModels?: boolean;
}

export interface ProviderAddress {
  provider: string;
  url: string;
}

export interface ServerStatus {
  name: string;
  state: "starting" | "ready" | "failed" | "disabled" | "untrusted";
  tools: string[];
  error: string;
  warnings: string[];
}

export interface ProviderChoice {
  name: string;
  description: string;
  needsUrl: boolean;
}

export interface StatusResult {
  provider: string;
  url: string;
  model: string;
  models: string[];
  suggest: boolean;
  suggestAddress: ProviderAddress;
  mcp: ServerStatus[];
  providers: ProviderChoice[];
  needsKey: boolean;
  untrusted: TrustCard | null;
  settingsFile: string;
  logFile: string;
}

export interface TryServiceArgument {
  uri?: string | null;
  provider: string;
  url?: string | null;
  key?: string | null;
  model?: string | null;
  save?: boolean;
}

export interface SetupStep {
  next: "url" | "key" | "model" | "done";
  message: string;
  url: string;
  baseUrl: string;
  model: string;
  models: string[];
  sameService: boolean;
}

export interface ProposedText {
  path: string;
  uri: string;
  before: string | null;
  after: string;
}

export interface Requests {
  "tenon/attach": [Argument, AttachResult];
  "tenon/tasks": [TasksArgument, TaskSummary[]];
  "tenon/history": [TaskIdArgument, null];
  "tenon/changes": [ChangesArgument, ChangedFile[]];
  "tenon/complete": [CompleteArgument, SlashCompletion[]];
  "tenon/status": [StatusArgument, StatusResult];
  "tenon/tryService": [TryServiceArgument, SetupStep];
  "tenon/proposal": [ApprovalIdArgument, ProposedText[]];
}
