// Notifications, which would turn Markdown links in text from a model, a file or a service into buttons.
import * as vscode from "vscode";

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Shows a notification, and returns the action that the user picked. */
export async function notify<Action extends string>(
  level: "Information" | "Warning" | "Error",
  text: string,
  ...actions: Action[]
): Promise<Action | undefined> {
  return vscode.window[`show${level}Message`](text.replaceAll("](", "] ("), ...actions);
}
