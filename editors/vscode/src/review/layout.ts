// Decides what stands for a file in its review: the file itself wherever that is possible.
import type { ReviewFile } from "../protocol";
import { blockOf, type Block } from "./blocks";
import { listCells, listChangedCells } from "./notebookCells";

export interface Layout {
  /** The text of the read-only document that takes the file's place, if one has to. */
  text: string;
  /** That document's language, if its name does not tell. */
  language?: string;
  blocks: Block[];
}

export function isNotebook({ path }: { path: string }): boolean {
  return path.toLowerCase().endsWith(".ipynb");
}

/** `fileText` is the text in which the server placed the hunks. */
export function layOut(file: ReviewFile, fileText: string): Layout {
  const blocks = file.hunks.map(blockOf);
  if (file.kind === "edit") {
    if (!isNotebook(file)) return { text: fileText, blocks };
    return listChangedCells(fileText, file.hunks) ?? { text: fileText, language: "json", blocks };
  }
  // A file that comes or goes is shown whole, with its buttons above the first line.
  const text = file.hunks.flatMap((hunk) => (file.kind === "create" ? hunk.added : hunk.removed)).join("\n");
  const cells = isNotebook(file) ? listCells(text) : undefined;
  const atTop = blocks.map((block) => ({ ...block, line: 1, lineCount: 0, removed: [], added: [] }));
  return { text, ...cells, blocks: atTop };
}
