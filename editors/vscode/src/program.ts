// Finds the `tenon` program.
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import * as path from "node:path";
import * as vscode from "vscode";
import which from "which";
import { getSetting } from "./settings";

export class NotInstalled extends Error {}

// Where pipx, uv, Homebrew and Scoop put programs. An editor started from the desktop may not have these on PATH.
function toolFolders(): (string | undefined)[] {
  const home = homedir();
  return [
    process.env.PIPX_BIN_DIR,
    process.env.UV_TOOL_BIN_DIR,
    path.join(home, ".local", "bin"),
    path.join(home, "scoop", "shims"),
    "/opt/homebrew/bin",
    "/usr/local/bin",
  ];
}

/** Returns the path of the program, or throws with a message for the user. */
export async function findProgram(): Promise<string> {
  const setting = getSetting("path");
  const named = typeof setting === "string" ? expanded(setting) : undefined;
  const found = named ? await lookUp(named) : ((await installingProgram()) ?? (await lookUp("tenon")));
  if (found) return found;
  if (named) throw new Error(`Cannot run ${named}. Correct the setting tenon.path, or clear it.`);
  throw new NotInstalled(
    "The tenon program was not found. Install it, or give its place in the setting tenon.path.",
  );
}

/** Returns the program whose `tenon install vscode` installed this extension, if it is still there. */
async function installingProgram(): Promise<string | undefined> {
  const record = await readFile(path.join(__dirname, "program.json"), "utf8").catch(() => undefined);
  return record ? lookUp(JSON.parse(record) as string) : undefined;
}

export async function lookUp(name: string): Promise<string | undefined> {
  const folders = [...(process.env.PATH ?? "").split(path.delimiter), ...toolFolders()];
  // Only absolute names are looked up, so that a cloned project cannot supply the program.
  const candidates = path.isAbsolute(name)
    ? [name]
    : folders.flatMap((folder) => (folder && path.isAbsolute(folder) ? path.join(folder, name) : []));
  for (const candidate of candidates) {
    const found = await which(candidate, { nothrow: true });
    if (found) return found;
  }
  return undefined;
}

function expanded(name: string): string {
  const root = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? homedir();
  const full = name.replace(/^~(?=[\\/])/, homedir).replace("${workspaceFolder}", () => root);
  return /[\\/]/.test(full) ? path.resolve(root, full) : full;
}
