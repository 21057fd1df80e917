// The files of a waiting edit. Each row leads to its review, which has the diff.
import type { Approval, ProposedFile } from "../src/protocol";
import { button, element } from "./dom";
import { post } from "./host";

export function editedFiles({ id, files, deleted }: Approval): HTMLElement {
  function row({ path }: ProposedFile, size: HTMLElement[]): HTMLElement {
    const nameStart = path.lastIndexOf("/") + 1;
    const name = element("span", "name", path.slice(nameStart));
    const folder = element("span", "folder dim", path.slice(0, Math.max(nameStart - 1, 0)));
    const link = button("link", [name, folder, ...size], () => post({ type: "review", id, path }));
    link.title = `Review ${path}`;
    return link;
  }
  // The review goes through the files in this order too.
  const sorted = [...files, ...deleted].sort((first, second) => (first.path < second.path ? -1 : 1));
  const rows = sorted.map((file) =>
    row(file, deleted.includes(file) ? [element("span", "removed", "deleted")] : lineCounts(file)),
  );
  return element("div", "edited-files", ...rows);
}

function lineCounts({ path, hunks }: ProposedFile): HTMLElement[] {
  // The lines of a notebook's JSON say little about its cells.
  if (path.toLowerCase().endsWith(".ipynb")) return [element("span", "dim", "notebook")];
  const added = hunks.flatMap((hunk) => hunk.added).length;
  const removed = hunks.flatMap((hunk) => hunk.removed).length;
  return [element("span", "added", `+${added}`), element("span", "removed", `−${removed}`)];
}
