// Commands whose failures reach the user as one message.
import * as vscode from "vscode";
import { messageOf, notify } from "./notifications";

export function command<Arguments extends unknown[]>(
  id: string,
  run: (...given: Arguments) => unknown,
): vscode.Disposable {
  return vscode.commands.registerCommand(id, async (...given: Arguments) => {
    try {
      await run(...given);
    } catch (error) {
      void notify("Error", `Tenon: ${messageOf(error)}`);
    }
  });
}
