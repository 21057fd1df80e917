// The quick pick behind the attach button: the selection, the project's files, or any file from a dialog.
import * as vscode from "vscode";
import type { Server } from "../server";
import { attachmentOf, hasSelection, selectionAttachments } from "./attachments";
import type { ToView } from "./messages";
import { escapeIcons } from "./pickers";

interface Choice extends vscode.QuickPickItem {
  attach: () => Promise<ToView[]> | ToView[];
}

export async function pickAttachments(server: Server): Promise<ToView[]> {
  const list = vscode.window.createQuickPick<Choice>();
  list.title = "Attach to the Message";
  list.placeholder = "Search the project's files";
  const standing = standingChoices();
  list.items = standing;

  async function search(typed: string): Promise<void> {
    const word = /\s/.test(typed) ? `@"${typed}` : `@${typed}`;
    const offers = await server.request("tenon/complete", { word }).catch(() => []);
    if (typed !== list.value) return;
    const found = offers.map(({ text, detail }) => mentionChoice(text, detail));
    list.items = [...standing, ...found];
  }

  list.onDidChangeValue(search);
  const picked = await new Promise<Choice | undefined>((resolve) => {
    list.onDidAccept(() => resolve(list.selectedItems[0]));
    list.onDidHide(() => resolve(undefined));
    list.show();
    void search("");
  });
  list.dispose();
  return picked ? picked.attach() : [];
}

function standingChoices(): Choice[] {
  const choices: Choice[] = [
    { label: "Image or Other File…", iconPath: new vscode.ThemeIcon("file-media"), attach: browse },
  ];
  if (hasSelection())
    choices.unshift({
      label: "The Selection",
      iconPath: new vscode.ThemeIcon("selection"),
      attach: selectionAttachments,
    });
  return choices;
}

function mentionChoice(mention: string, detail: string): Choice {
  const name = mention.replace(/^@"?|"$/g, "");
  return {
    label: escapeIcons(name),
    description: escapeIcons(detail),
    iconPath: new vscode.ThemeIcon(name.endsWith("/") ? "folder" : "file"),
    alwaysShow: true, // The server has done the matching.
    attach: () => [{ type: "mention", text: mention }],
  };
}

async function browse(): Promise<ToView[]> {
  const uris = await vscode.window.showOpenDialog({
    title: "Attach a File",
    openLabel: "Attach",
    canSelectMany: true,
    defaultUri: vscode.workspace.workspaceFolders?.[0]?.uri,
  });
  return Promise.all((uris ?? []).map(attachmentOf));
}
