// The settings that the user chose. Defaults are left out, or they would beat config.toml.
import * as vscode from "vscode";
import manifest from "../package.json";

const KEYS = manifest.contributes.configuration
  .flatMap((group) => Object.keys(group.properties))
  .map((name) => name.slice("tenon.".length));
const ADDED_UP = ["allow_commands", "deny_commands"];

export function chosen(key: string): unknown {
  const found = vscode.workspace.getConfiguration("tenon").inspect(key);
  const layers = [found?.globalValue, vscode.workspace.isTrusted ? found?.workspaceValue : undefined];
  const given = layers.filter((value) => value !== undefined && value !== null && value !== "");
  return given.length > 1 && ADDED_UP.includes(key) ? given.flat() : given.at(-1);
}

export function serverSettings(): Record<string, unknown> {
  const settings: Record<string, unknown> = {};
  const suggest: Record<string, unknown> = {};
  for (const key of KEYS.filter((one) => one !== "path")) {
    const value = chosen(key);
    if (value !== undefined)
      (key.startsWith("suggest.") ? suggest : settings)[key.replace("suggest.", "")] = value;
  }
  return Object.keys(suggest).length ? { ...settings, suggest } : settings;
}

/** Writes where it takes effect: to the workspace if that sets the key, else to the user's settings. */
export async function choose(key: string, value: unknown): Promise<void> {
  const section = vscode.workspace.getConfiguration("tenon");
  const inWorkspace = vscode.workspace.isTrusted && section.inspect(key)?.workspaceValue !== undefined;
  await section.update(
    key,
    value,
    inWorkspace ? vscode.ConfigurationTarget.Workspace : vscode.ConfigurationTarget.Global,
  );
}
