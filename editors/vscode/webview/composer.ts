// The input, with what is attached to it. A message stays there until the server has taken it.
import {
  MAX_IMAGES,
  type Draft,
  type DraftImages,
  type Excerpt,
  type SavedDrafts,
} from "../src/chat/messages";
import type { DraftAttachments, ImageArgument, MessageReturned, Mode } from "../src/protocol";
import { Completion } from "./completion";
import { button, element, fill, icon, iconButton, isComposing, note } from "./dom";
import { attachmentsOf, type Attachment, type Drafts, type TaskDraft } from "./drafts";
import { runCommand, post } from "./host";
import { readImage, thumbnail } from "./images";

const NO_ATTACHMENTS: DraftAttachments = { images: [], selections: [], texts: [] };

export class Composer {
  readonly node: HTMLElement;
  readonly input = element("textarea", { rows: 2, ariaLabel: "Message to Tenon" });
  readonly completion = new Completion(this.input);
  private readonly problem = element("div", { role: "alert" });
  private readonly chips = element("div", "chips");
  private readonly stop = button("stop", [icon("debug-stop"), "Stop"], () => runCommand("tenon.chat.cancel"));
  private readonly modes = {
    plan: button("mode", "Plan", () => post({ type: "mode", mode: "plan" })),
    act: button("mode", "Act", () => post({ type: "mode", mode: "act" })),
  };
  private readonly worktree = button("mode worktree", [icon("git-branch"), "Worktree"], () =>
    post({ type: "worktree", on: this.worktree.ariaPressed !== "true" }),
  );
  private sending: Draft | undefined;

  constructor(private readonly drafts: Drafts) {
    this.modes.plan.title = "Look and plan, but change nothing";
    this.modes.act.title = "Edit files and run commands";
    this.worktree.title = "Give this task a copy of the project, and merge its work when you are ready";
    this.stop.title = "Stop this turn. Its changes so far stay, and can be undone.";
    const attach = iconButton("attach", "Attach a file or an image", () => runCommand("tenon.chat.attach"));
    attach.classList.add("attach");
    const modes = element("div", { className: "modes", role: "group", ariaLabel: "Mode" });
    modes.append(this.modes.plan, this.modes.act);
    const send = iconButton("send", "Send", () => this.submit());
    const toolbar = element("div", "toolbar", modes, this.worktree, attach, this.stop, send);
    const box = element("div", "box", this.completion.node, this.chips, this.input, toolbar);
    this.node = element("div", "composer", this.problem, box);
    this.input.onkeydown = (event) => this.press(event);
    this.input.oninput = () => this.edited();
    this.input.onpaste = (event) => this.takeFiles(event, event.clipboardData);
    box.ondragover = (event) => event.preventDefault();
    box.ondrop = (event) => this.takeFiles(event, event.dataTransfer);
    this.drawDraft();
  }

  private get draft(): TaskDraft {
    return this.drafts.current;
  }

  restoreDrafts(stored: SavedDrafts, images: DraftImages): void {
    this.drafts.restore(stored, images);
    this.drawDraft();
  }

  /** Shows the draft of this task. A message that is on its way has led there, so it comes along. */
  setTask(taskId: string | undefined): void {
    this.save();
    if (this.sending) this.drafts.carryTo(taskId);
    else this.drafts.switchTo(taskId);
    this.completion.close();
    this.worktree.hidden = taskId !== undefined;
    this.drawDraft();
  }

  setMode(mode: Mode): void {
    for (const [name, choice] of Object.entries(this.modes)) choice.ariaPressed = String(name === mode);
  }

  setWorktree(on: boolean): void {
    this.worktree.ariaPressed = String(on);
  }

  setTurn(running: boolean, placeholder: string): void {
    this.stop.hidden = !running;
    if (this.input.placeholder !== placeholder) this.input.placeholder = placeholder;
  }

  showError(text: string): void {
    fill(this.problem, text !== "" && note("error", text));
  }

  mention(text: string): void {
    const { value } = this.input;
    this.input.value = `${value}${/\S$/.test(value) ? " " : ""}${text} `;
    this.edited();
  }

  /** A message that was rewound or unqueued goes ahead of what is there, in the draft of its task. */
  prepend(text: string, attachments = NO_ATTACHMENTS, taskId?: string): void {
    const { value, selectionStart, selectionEnd } = this.input;
    const { selections, texts } = attachments;
    const images = attachments.images as ImageArgument[]; // The server took them as such.
    this.save();
    this.drafts.prepend({ text, excerpts: selections, images, texts }, taskId);
    this.drawDraft();
    const shift = this.input.value.length - value.length;
    if (!shift) return;
    this.input.setSelectionRange(shift + selectionStart, shift + selectionEnd);
    this.showError("");
  }

  addExcerpt(excerpt: Excerpt): void {
    this.draft.excerpts = [...this.draft.excerpts.filter(({ label }) => label !== excerpt.label), excerpt];
    this.drawChips();
  }

  addImage(image: ImageArgument): void {
    if (this.draft.images.length >= MAX_IMAGES)
      return this.showError(`A message takes at most ${MAX_IMAGES} images.`);
    this.draft.images = [...this.draft.images, image];
    this.drawChips();
  }

  /** Takes the server's answer to a message, and returns what was sent. */
  sent(error: string, attached: boolean): Draft | undefined {
    const draft = this.removeSent(error, attached);
    this.save();
    this.drafts.unpark();
    this.drawDraft();
    return draft;
  }

  private removeSent(error: string, attached: boolean): Draft | undefined {
    const draft = this.sending;
    this.sending = undefined;
    if (error) this.showError(error);
    if (error || !draft) return undefined;
    // The user may have typed on meanwhile.
    if (this.input.value.startsWith(draft.text)) this.input.value = this.input.value.slice(draft.text.length);
    if (!attached) return undefined; // It was a slash command.
    this.detach(attachmentsOf(draft));
    return draft;
  }

  /** Puts back a message that the server has returned. */
  restore({ text, attachments }: MessageReturned): void {
    // If the server's answer is still on its way, the message has not left the input.
    if (this.sending?.text.trim() === text) this.sending = undefined;
    else this.prepend(text, attachments);
  }

  private press(event: KeyboardEvent): void {
    if (isComposing(event)) return;
    if (!this.completion.press(event)) {
      if (event.key !== "Enter" || event.shiftKey || event.altKey) return;
      this.submit();
    }
    event.preventDefault();
    event.stopPropagation();
  }

  private submit(): void {
    this.completion.close();
    if (this.sending) return;
    const { excerpts, images, texts } = this.draft;
    const draft = { text: this.input.value, excerpts, images, texts };
    if (!draft.text.trim()) {
      if (attachmentsOf(draft).length) this.showError("Say what Tenon should do with it.");
      return;
    }
    this.showError("");
    this.sending = draft;
    post({ type: "send", ...draft });
  }

  private takeFiles(event: Event, data: DataTransfer | null): void {
    // Office programs put a picture of the copied text beside the text.
    if (!data?.files.length || (data.types.includes("text/html") && data.getData("text/plain"))) return;
    event.preventDefault();
    this.showError("");
    this.addImages([...data.files]).catch((error: Error) => this.showError(error.message));
  }

  private async addImages(files: File[]): Promise<void> {
    for (const file of files) this.addImage(await readImage(file));
  }

  private detach(parts: Attachment[]): void {
    this.draft.excerpts = this.draft.excerpts.filter((excerpt) => !parts.includes(excerpt));
    this.draft.images = this.draft.images.filter((image) => !parts.includes(image));
    this.draft.texts = this.draft.texts.filter((text) => !parts.includes(text));
    this.drawChips();
  }

  private drawDraft(): void {
    // Setting the same text again would move the cursor.
    if (this.input.value !== this.draft.text) this.input.value = this.draft.text;
    this.drawChips();
  }

  private drawChips(): void {
    const excerpts = this.draft.excerpts.map((excerpt) =>
      this.chip(excerpt, excerpt.label, icon("selection"), element("span", "clipped", excerpt.label)),
    );
    const images = this.draft.images.map((image, index) =>
      this.chip(image, `image ${index + 1}`, thumbnail(image)),
    );
    const texts = this.draft.texts.map((text) =>
      this.chip(text, text.name, icon("note"), element("span", "clipped", text.name)),
    );
    this.chips.replaceChildren(...excerpts, ...texts, ...images);
    this.save();
  }

  private chip(part: Attachment, label: string, ...content: HTMLElement[]): HTMLElement {
    const remove = iconButton("close", `Remove ${label}`, () => {
      this.detach([part]);
      this.input.focus();
    });
    return element("span", { className: "chip", title: label }, ...content, remove);
  }

  private edited(): void {
    this.showError("");
    this.save();
  }

  private save(): void {
    this.draft.text = this.input.value;
    this.drafts.save();
  }
}
