// What the extension and its web view say to each other. Both import this, so it knows neither.
import * as v from "valibot";
import type { ChangedFile, Event, HistoryEvent, ImageArgument, Mode, RosterEntry } from "../protocol";
import type { SelectionArgument, ServerState, SlashCompletion, StatusResult, TaskState } from "../protocol";
import type { ContextReport, DraftAttachments, DraftText, TaskSummary } from "../protocol";

export const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"] as const;
export const MAX_IMAGES = 20;
const MAX_IMAGE_BYTES = 3_750_000; // 5,000,000 characters of base64

/** Throws a message for the user if no service would take an image of this size. */
export function checkImageSize(name: string, bytes: number): void {
  if (!bytes) throw new Error(`${name} is empty.`);
  if (bytes <= MAX_IMAGE_BYTES) return;
  const sizes = `${(bytes / 1e6).toFixed(2)} MB, and the limit is ${MAX_IMAGE_BYTES / 1e6} MB`;
  throw new Error(`${name} has ${sizes}. Crop it or scale it down.`);
}

/** The only commands that the web view can run. */
const COMMANDS = [
  "tenon.chat.new",
  "tenon.chat.history",
  "tenon.chat.attach",
  "tenon.chat.rename",
  "tenon.chat.cancel",
  "tenon.chat.undo",
  "tenon.chat.redo",
  "tenon.chat.diff",
  "tenon.chat.review",
  "tenon.chat.merge",
  "tenon.chat.resolve",
  "tenon.chat.discard",
  "tenon.chat.commit",
  "tenon.chat.model",
  "tenon.chat.provider",
  "tenon.chat.mcp",
  "tenon.install",
  "tenon.setKey",
  "tenon.openSettings",
  "tenon.restart",
  "tenon.showOutput",
] as const;
export type CommandId = (typeof COMMANDS)[number];

export interface Excerpt extends SelectionArgument {
  label: string;
}
export interface Draft {
  text: string;
  excerpts: Excerpt[];
  images: ImageArgument[];
  /** Other text that came back with a message, such as a diagnostic. */
  texts: DraftText[];
}
export type FileRow = Pick<ChangedFile, "path" | "uri" | "summary">;

export type ToView =
  | { type: "focus" }
  | { type: "drafts"; drafts: SavedDrafts; images: DraftImages }
  | { type: "task"; taskId: string | undefined }
  | { type: "event"; event: Event | HistoryEvent }
  | { type: "state"; state: TaskState }
  | { type: "server"; state: ServerState }
  | { type: "status"; status: StatusResult }
  | { type: "showTrust" }
  | { type: "mode"; mode: Mode }
  | { type: "changes"; files: FileRow[] }
  | { type: "others"; tasks: RosterEntry[]; unmerged: TaskSummary[] }
  | { type: "worktree"; on: boolean }
  | { type: "commitDraft"; taskId: string; message: string; report: string }
  | { type: "commitEnded"; taskId: string; error: string }
  | { type: "sent"; error: string; attached: boolean }
  | { type: "problem"; text: string }
  | { type: "offers"; word: string; offers: SlashCompletion[] }
  | { type: "mention"; text: string }
  | { type: "image"; image: ImageArgument }
  | { type: "takenBack"; text: string; attachments?: DraftAttachments; taskId?: string }
  | { type: "context"; report: ContextReport }
  | { type: "help"; commands: SlashCompletion[] }
  | { type: "deleted"; taskId: string }
  | { type: "excerpt"; excerpt: Excerpt };

const integer = v.pipe(v.number(), v.integer());
const text = v.string();
const excerpts = v.array(v.object({ label: text, uri: text, firstLine: integer, lastLine: integer, text }));
const images = v.array(v.object({ mediaType: v.picklist(IMAGE_TYPES), data: text }));

const texts = v.array(v.object({ name: text, text, about: text }));

const SAVED_DRAFT = v.partial(v.object({ text, excerpts, texts, reasons: v.record(text, text) }));
export type SavedDraft = v.InferOutput<typeof SAVED_DRAFT>;

/** The draft in the input is at the top level, and `parked` has those of the other tasks. */
export const SAVED_DRAFTS = v.partial(
  v.object({
    ...SAVED_DRAFT.entries,
    taskId: text,
    parked: v.record(text, SAVED_DRAFT),
    savedAt: v.number(),
  }),
);
export type SavedDrafts = v.InferOutput<typeof SAVED_DRAFTS>;

/** The images of each draft, by the id of its task. */
export const DRAFT_IMAGES = v.record(text, images);
export type DraftImages = v.InferOutput<typeof DRAFT_IMAGES>;

function message<const Type extends string, Fields extends v.ObjectEntries>(
  type: Type,
  fields: Fields,
): v.ObjectSchema<{ type: v.LiteralSchema<Type, undefined> } & Fields, undefined> {
  return v.object({ type: v.literal(type), ...fields });
}

const FROM_VIEW = v.variant("type", [
  message("ready", {}),
  message("drafting", {}), // The input has text for the first time.
  message("saveDrafts", { drafts: SAVED_DRAFTS }),
  message("saveImages", { images: DRAFT_IMAGES }),
  message("send", { text, excerpts, images, texts }),
  message("say", { text }), // from a button, which leaves the input alone
  message("decide", {
    id: text,
    decision: v.picklist(["approve", "reject", "always_task", "always_folder"]),
    reason: text,
    save: v.array(text), // the URIs of the files to save first
  }),
  message("review", { id: text, path: v.optional(text) }),
  message("reply", { id: text, text }),
  message("complete", { word: text }),
  message("mode", { mode: v.picklist(["act", "plan"]) }),
  message("worktree", { on: v.boolean() }),
  message("commit", { taskId: text, message: text }),
  message("show", { taskId: text }),
  message("diff", { uri: text }),
  message("open", { link: text }),
  message("rewind", { address: v.pipe(text, v.regex(/^m?\d+$/)) }),
  message("stop", { id: integer }),
  message("trust", { digest: text }),
  message("copy", { text }),
  message("run", { command: v.picklist(COMMANDS) }),
]);
export type FromView = v.InferOutput<typeof FROM_VIEW>;

export function isFromView(given: unknown): given is FromView {
  return v.is(FROM_VIEW, given);
}
