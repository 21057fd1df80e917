// What the extension and its web view say to each other. Both import this, so it knows neither.
import type {
  Decision,
  Event,
  Excerpt as Selection,
  History,
  Mode,
  Offer,
  Picture,
  Status,
  TaskState,
} from "../protocol";

export const IMAGE_TYPES: Picture["mediaType"][] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
export const MOST_IMAGES = 20;
export const LONGEST_IMAGE = 5_000_000; // characters of base64

/** The only commands that the web view can run. */
const COMMANDS = [
  "tenon.chat.new",
  "tenon.chat.history",
  "tenon.chat.cancel",
  "tenon.chat.undo",
  "tenon.chat.redo",
  "tenon.chat.diff",
  "tenon.chat.model",
  "tenon.chat.mcp",
  "tenon.setKey",
  "tenon.openSettings",
  "tenon.restart",
  "tenon.showOutput",
] as const;
export type CommandId = (typeof COMMANDS)[number];

export interface Excerpt extends Selection {
  label: string;
}
export interface Draft {
  text: string;
  excerpts: Excerpt[];
  images: Picture[];
}
export interface FileRow {
  path: string;
  uri: string;
  summary: string;
}

export type ToView =
  | { type: "clear" | "focus" }
  | { type: "event"; event: Event | History }
  | { type: "state"; state: TaskState }
  | { type: "server"; state: "starting" | "running" | "crashed" | "down"; problem: string }
  | { type: "status"; model: string; mcp: Status["mcp"] }
  | { type: "mode"; mode: Mode }
  | { type: "changes"; files: FileRow[] }
  | { type: "others"; tasks: TaskState[] }
  | { type: "sent"; error: string; attached: boolean }
  | { type: "problem"; text: string }
  | { type: "offers"; word: string; offers: Offer[] }
  | { type: "mention"; text: string }
  | { type: "excerpt"; excerpt: Excerpt };

type Check<Value> = (value: unknown) => value is Value;
type Checked<Shape> = { [Key in keyof Shape]: Shape[Key] extends Check<infer Value> ? Value : never };

const string = (value: unknown): value is string => typeof value === "string";
const boolean = (value: unknown): value is boolean => typeof value === "boolean";
const integer = (value: unknown): value is number => Number.isInteger(value);

function oneOf<Value>(choices: readonly Value[]): Check<Value> {
  return (value): value is Value => choices.includes(value as Value);
}
function listOf<Value>(check: Check<Value>): Check<Value[]> {
  return (value): value is Value[] => Array.isArray(value) && value.every(check);
}
function shaped<Shape extends Record<string, Check<unknown>>>(shape: Shape): Check<Checked<Shape>> {
  return (value): value is Checked<Shape> =>
    typeof value === "object" &&
    value !== null &&
    Object.entries(shape).every(([key, check]) => check((value as Record<string, unknown>)[key]));
}

const FROM_VIEW = {
  ready: {},
  send: {
    text: string,
    excerpts: listOf(
      shaped({ label: string, uri: string, firstLine: integer, lastLine: integer, text: string }),
    ),
    images: listOf(shaped({ mediaType: oneOf(IMAGE_TYPES), data: string })),
  },
  decide: {
    id: string,
    decision: oneOf<Decision>(["approve", "reject", "always_task", "always_folder"]),
    reason: string,
    save: boolean,
  },
  review: { id: string },
  reply: { id: string, text: string },
  complete: { word: string },
  mode: { mode: oneOf<Mode>(["act", "plan"]) },
  show: { taskId: string },
  diff: { uri: string },
  undoAll: {},
  stop: { id: integer },
  copy: { text: string },
  run: { command: oneOf(COMMANDS) },
};
type Shapes = typeof FROM_VIEW;
export type FromView = { [Type in keyof Shapes]: { type: Type } & Checked<Shapes[Type]> }[keyof Shapes];

export function isFromView(message: unknown): message is FromView {
  const typed = shaped({ type: oneOf(Object.keys(FROM_VIEW) as (keyof Shapes)[]) });
  return typed(message) && shaped<Record<string, Check<unknown>>>(FROM_VIEW[message.type])(message);
}
