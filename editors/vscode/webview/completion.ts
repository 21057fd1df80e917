// The list that completes `@` and `/` in the input.
import type { SlashCompletion } from "../src/protocol";
import { element } from "./dom";
import { post } from "./host";

const WORD = /^\/\S*$|(?<![\w.+@/\\-])@(?:"[^"\n]*|[^\s"@]*)$/;
const PAUSE_MS = 60;

export class Completion {
  readonly node = element("div", { id: "offers", role: "listbox", ariaLabel: "Completions", hidden: true });
  private word = "";
  private offers: SlashCompletion[] = [];
  private commands: SlashCompletion[] = []; // kept, so that a quick Tab need not wait for the server
  private index = 0;
  private timer: number | undefined;

  constructor(private readonly input: HTMLTextAreaElement) {
    input.ariaAutoComplete = "list";
    input.setAttribute("aria-controls", this.node.id);
    input.addEventListener("input", () => this.update());
    input.addEventListener("blur", () => this.close());
    this.node.onmousedown = (event) => event.preventDefault(); // The input keeps the focus.
  }

  receive(word: string, offers: SlashCompletion[]): void {
    if (word === "/") this.commands = offers;
    if (word === this.word) this.list(offers);
  }

  /** Handles a key, and returns whether it was the list's. */
  press({ key, shiftKey }: KeyboardEvent): boolean {
    if (this.word !== this.typed()) this.close(); // The cursor has moved.
    const offer = this.offers[this.index];
    if (!offer || shiftKey) return false;
    if (key === "ArrowDown" || key === "ArrowUp") this.select(this.index + (key === "ArrowDown" ? 1 : -1));
    else if (key === "Escape") this.close();
    else if (key === "Tab" || (key === "Enter" && offer.text !== this.word)) this.accept(offer);
    else return false;
    return true;
  }

  close(): void {
    this.word = "";
    this.list([]);
  }

  private typed(): string {
    const end = this.input.selectionStart;
    return WORD.exec(this.input.value.slice(0, end))?.[0] ?? "";
  }

  private update(): void {
    const word = this.typed();
    this.word = word;
    this.list(this.stillFitting(word));
    clearTimeout(this.timer);
    if (word) this.timer = setTimeout(() => post({ type: "complete", word }), PAUSE_MS);
  }

  /** Until the server answers, only what still fits may be accepted. */
  private stillFitting(word: string): SlashCompletion[] {
    if (!word.startsWith("@")) return this.commands.filter(({ text }) => word && text.startsWith(word));
    return this.offers.filter(({ text }) => text.toLowerCase().includes(word.slice(1).toLowerCase()));
  }

  private accept({ text }: SlashCompletion): void {
    const end = this.input.selectionStart;
    // A folder stays open, so that the list goes on inside it.
    const inserted = /\/"?$/.test(text) && text !== this.word ? text : `${text} `;
    this.input.setSelectionRange(end - this.typed().length, end);
    document.execCommand("insertText", false, inserted); // The only way that keeps the input's undo.
  }

  private list(offers: SlashCompletion[]): void {
    const selected = this.index ? this.offers[this.index]?.text : undefined;
    this.offers = offers;
    this.node.hidden = !offers.length;
    const rows = offers.map((offer, index) => {
      const properties = { id: `offer-${index}`, role: "option", title: offer.text };
      const row = element("div", properties, offer.text, " ", element("span", "dim", offer.detail));
      row.onclick = () => this.accept(offer);
      return row;
    });
    this.node.replaceChildren(...rows);
    const index = offers.findIndex(({ text }) => text === selected);
    this.select(Math.max(index, 0));
  }

  private select(index: number): void {
    const rows = [...this.node.children];
    this.index = rows.length ? (index + rows.length) % rows.length : 0;
    const selected = rows[this.index];
    for (const row of rows) row.ariaSelected = String(row === selected);
    selected?.scrollIntoView({ block: "nearest" });
    this.input.setAttribute("aria-activedescendant", selected?.id ?? "");
  }
}
