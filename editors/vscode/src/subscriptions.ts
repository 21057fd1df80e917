// Listeners, commands and providers, which all last until the extension is deactivated.
import * as vscode from "vscode";
import { messageOf, notify } from "./notifications";

export const subscriptions: vscode.Disposable[] = [];

/** Registers a command whose failure reaches the user as one message. */
export function registerCommand<Arguments extends unknown[]>(
  id: string,
  run: (...args: Arguments) => unknown,
): void {
  const registration = vscode.commands.registerCommand(id, async (...args: Arguments) => {
    try {
      await run(...args);
    } catch (error) {
      void notify("Error", `Tenon: ${messageOf(error)}`);
    }
  });
  subscriptions.push(registration);
}
