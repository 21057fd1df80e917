// Saving at the user's wish.
import * as vscode from "vscode";
import { misreadAdvice, readDisk } from "./disk";
import { isUnsaved, isUnsavedNotebook, findDocument, findNotebook } from "./documents";

/** Saves all that can be saved safely, then rejects with a message about the rest. */
export async function saveAll(uris: string[]): Promise<void> {
  const problems = [];
  for (const document of uris.map(findDocument)) {
    if (!document || !isUnsaved(document)) continue;
    if ((await readDisk(document))?.misread) problems.push(`Not saved: ${misreadAdvice(document)}`);
    else if (!(await document.save()) && document.isDirty)
      problems.push(`${vscode.workspace.asRelativePath(document.uri)} could not be saved.`);
  }
  for (const notebook of uris.map(findNotebook)) {
    if (notebook && isUnsavedNotebook(notebook) && !(await notebook.save()) && notebook.isDirty)
      problems.push(`${vscode.workspace.asRelativePath(notebook.uri)} could not be saved.`);
  }
  if (problems.length) throw new Error(problems.join(" "));
}
