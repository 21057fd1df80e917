// Keeps the unsent drafts in files. VS Code stores a page's state only now and then, and it is no place for images.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { DRAFT_IMAGES, SAVED_DRAFTS, type DraftImages, type SavedDrafts } from "./messages";

const FORMAT_VERSION = 1;

/** The images have a file of their own, so that a keystroke does not write them again. */
export class DraftStore {
  constructor(private readonly folder: string) {}

  readDrafts(): SavedDrafts {
    return this.read("drafts.json", SAVED_DRAFTS) ?? {};
  }

  readImages(): DraftImages {
    return this.read("images.json", DRAFT_IMAGES) ?? {};
  }

  writeDrafts(drafts: SavedDrafts): void {
    this.write("drafts.json", drafts);
  }

  writeImages(images: DraftImages): void {
    if (Object.keys(images).length) this.write("images.json", images);
    else rmSync(join(this.folder, "images.json"), { force: true });
  }

  /** Returns undefined if the file is missing or damaged. The page then has its own copy of the text. */
  private read<Content>(name: string, schema: v.GenericSchema<Content>): Content | undefined {
    try {
      const stored: unknown = JSON.parse(readFileSync(join(this.folder, name), "utf8"));
      return v.parse(v.object({ version: v.literal(FORMAT_VERSION), content: schema }), stored).content;
    } catch {
      return undefined;
    }
  }

  /** This blocks, since a reload would end the process in the middle of an asynchronous write. */
  private write(name: string, content: object): void {
    const path = join(this.folder, name);
    const temporary = `${path}.${process.pid}`;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    writeFileSync(temporary, JSON.stringify({ version: FORMAT_VERSION, content }), { mode: 0o600 });
    renameSync(temporary, path);
  }
}
