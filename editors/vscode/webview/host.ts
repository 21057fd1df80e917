// The way back to the extension, and the state that outlives the page.
import type { CommandId, FromView } from "../src/chat/messages";
import { button } from "./dom";

const api = acquireVsCodeApi<object>();

export function post(message: FromView): void {
  api.postMessage(message);
}

export function runCommand(command: CommandId): void {
  post({ type: "run", command });
}

export function commandButton(className: string, label: string, command: CommandId): HTMLButtonElement {
  return button(className, label, () => runCommand(command));
}

export function loadState(): object | undefined {
  return api.getState();
}

export function saveState(state: object): void {
  api.setState(state);
}
