// Markdown that arrives in pieces. Finished blocks are drawn once; only the open one is drawn again.
import hljs from "highlight.js/lib/common";
import markdownIt, { type Env } from "markdown-it";
import { fileLink } from "../src/chat/fileLinks";
import { copyButton, element, perFrame } from "./dom";
import { post } from "./host";

const WEB = /^https?:\/\//i;
const MAX_HIGHLIGHTED_LENGTH = 20_000; // characters
const CHARACTERS_PER_MS = 200; // A long open block waits in proportion before it is drawn again.

const parser = markdownIt({
  html: false,
  linkify: true,
  highlight: (code, language) =>
    code.length <= MAX_HIGHLIGHTED_LENGTH && hljs.getLanguage(language)
      ? hljs.highlight(code, { language, ignoreIllegals: true }).value
      : "",
}).disable("image");
parser.validateLink = (url) => WEB.test(url) || fileLink(url) !== undefined;
parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false }); // or setup.py would be a link
parser.core.ruler.push("alignment", ({ tokens }) => {
  // The content security policy forbids style attributes.
  for (const token of tokens) {
    const style = token.attrGet("style");
    if (style) token.attrs = [["class", String(style).replace("text-align:", "align-")]];
  }
});

export class Markdown {
  readonly node = element("div", "markdown");
  source = "";
  private settled = 0; // characters that are drawn for good
  private openNodes: ChildNode[] = [];
  private readonly env: Env = {};
  private finished = false;
  private pause: number | undefined;
  private readonly schedule = perFrame(() => this.finished || this.draw());

  add(text: string): void {
    this.source += text;
    const wait = (this.source.length - this.settled) / CHARACTERS_PER_MS;
    if (wait < 16) return this.schedule();
    this.pause ??= setTimeout(() => {
      this.pause = undefined;
      this.schedule();
    }, wait);
  }

  finish(): void {
    this.finished = true;
    // A link's definition may have come after its use.
    if (/^ {0,3}\[[^\]\n]+\]: /m.test(this.source)) {
      this.node.replaceChildren(render(this.source, {}));
    } else this.replaceOpen(this.source.slice(this.settled));
  }

  private draw(): void {
    const rest = this.source.slice(this.settled);
    const cut = startOfOpenBlock(rest);
    if (cut) {
      this.replaceOpen(rest.slice(0, cut));
      this.openNodes = [];
      this.settled += cut;
    }
    this.replaceOpen(rest.slice(cut));
  }

  private replaceOpen(source: string): void {
    for (const node of this.openNodes) node.remove();
    const drawn = render(source, this.env);
    this.openNodes = [...drawn.childNodes];
    this.node.append(drawn);
  }
}

export function markdown(source: string): HTMLElement {
  return element("div", "markdown", render(source, {}));
}

/** Only whole lines count: "2" looks like a new paragraph until it becomes the list's next item. */
function startOfOpenBlock(source: string): number {
  const whole = source.slice(0, source.lastIndexOf("\n") + 1);
  const line = parser.parse(whole, {}).findLast((token) => token.level === 0 && token.map)?.map?.[0];
  const ending = line ? [...whole.matchAll(/\r\n?|\n/g)][line - 1] : undefined;
  return ending ? ending.index + ending[0].length : 0;
}

function render(source: string, env: Env): DocumentFragment {
  const { content } = element("template", { innerHTML: parser.render(source, env) });
  for (const anchor of content.querySelectorAll("a")) {
    const link = anchor.getAttribute("href") ?? "";
    anchor.title = link;
    if (!WEB.test(link)) linkToFile(anchor, link);
  }
  for (const code of content.querySelectorAll("pre")) {
    const text = code.textContent.replace(/\n$/, "");
    const copy = copyButton("Copy code", () => post({ type: "copy", text }));
    const frame = element("div", "code");
    code.replaceWith(frame);
    frame.append(code, copy);
  }
  return content;
}

/** The anchor keeps no address, so that only the extension decides what is opened. */
function linkToFile(anchor: HTMLAnchorElement, link: string): void {
  anchor.removeAttribute("href");
  anchor.role = "link";
  anchor.tabIndex = 0;
  anchor.onclick = () => post({ type: "open", link });
  anchor.onkeydown = ({ key }) => {
    if (key === "Enter") anchor.click();
  };
}
