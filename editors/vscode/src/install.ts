// Types the command that installs the `tenon` program into a terminal. The user runs it.
import * as vscode from "vscode";
import { registerCommand, subscriptions } from "./subscriptions";
import { lookUp } from "./program";
import type { Server } from "./server";

export function offerInstall(server: Server): void {
  let terminal: vscode.Terminal | undefined;

  async function install(): Promise<void> {
    // A package index has no Tenon, and that name there could be anybody's.
    const [clone] =
      (await vscode.window.showOpenDialog({
        title: "Choose your clone of Tenon's repository",
        openLabel: "Install from Here",
        canSelectFiles: false,
        canSelectFolders: true,
      })) ?? [];
    if (!clone) return;
    await vscode.workspace.fs.stat(vscode.Uri.joinPath(clone, "server", "tenon")).then(undefined, () => {
      throw new Error(`${clone.fsPath} is not a clone of Tenon's repository.`);
    });
    const hasUv = await lookUp("uv");
    terminal = vscode.window.createTerminal({ name: "Install Tenon", cwd: clone });
    terminal.show();
    terminal.sendText(hasUv ? "uv tool install --python 3.15 ." : "pipx install .", false);
  }

  function tryAgain(ended: vscode.Terminal): void {
    if (ended === terminal && server.state.name === "down") void server.start();
  }

  registerCommand("tenon.install", install);
  subscriptions.push(
    vscode.window.onDidEndTerminalShellExecution((event) => event.exitCode === 0 && tryAgain(event.terminal)),
    vscode.window.onDidCloseTerminal(tryAgain),
  );
}
