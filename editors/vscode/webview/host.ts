// The way back to the extension, and the state that outlives the page.
import type { CommandId, Draft, FromView } from "../src/chat/messages";
import { button } from "./dom";

type Saved = Omit<Draft, "images">;
const api = acquireVsCodeApi<Saved>();

export function post(message: FromView): void {
  api.postMessage(message);
}

export function runCommand(command: CommandId): void {
  post({ type: "run", command });
}

export function commandButton(className: string, label: string, command: CommandId): HTMLButtonElement {
  return button(className, label, () => runCommand(command));
}

export function savedDraft(): Saved {
  return api.getState() ?? { text: "", excerpts: [] };
}

export function saveDraft(draft: Saved): void {
  api.setState(draft);
}
