// The way back to the extension, and the state that outlives the page.
import type { CommandId, Draft, FromView } from "../src/chat/messages";

type Saved = Omit<Draft, "images">;
const api = acquireVsCodeApi<Saved>();

export function post(message: FromView): void {
  api.postMessage(message);
}

export function runCommand(command: CommandId): void {
  post({ type: "run", command });
}

export function savedDraft(): Saved {
  const { text = "", excerpts = [] } = api.getState() ?? {};
  // The first release kept only a label, such as "src/a.ts:3-5".
  const labelled = (label: string): object => {
    const [, name = label, first = "1", last = first] = /^(.*):(\d+)(?:-(\d+))?$/.exec(label) ?? [];
    return { uri: `draft:/${name}`, firstLine: Number(first), lastLine: Number(last) };
  };
  return { text, excerpts: excerpts.map((one) => ({ ...labelled(one.label), ...one })) };
}

export function saveDraft(draft: Saved): void {
  api.setState(draft);
}
