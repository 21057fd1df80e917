// Commands whose failures reach the user as one message.
import * as vscode from "vscode";
import { messageOf } from "./server";

/** Notifications turn Markdown links into buttons, which text from a model or a file must not become. */
export function inert(text: string): string {
  return text.replaceAll("](", "] (");
}

export function command<Arguments extends unknown[]>(
  id: string,
  run: (...given: Arguments) => unknown,
): vscode.Disposable {
  return vscode.commands.registerCommand(id, async (...given: Arguments) => {
    try {
      await run(...given);
    } catch (error) {
      void vscode.window.showErrorMessage(`Tenon: ${inert(messageOf(error))}`);
    }
  });
}
