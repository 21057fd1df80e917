// Builds elements. Strings always become text nodes.

type Child = Node | string | false;

const TICK_MS = 1500;

export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: string | Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  Object.assign(made, typeof properties === "string" ? { className: properties } : properties);
  fill(made, ...children);
  return made;
}

export function fill(parent: HTMLElement, ...children: Child[]): void {
  parent.replaceChildren(...children.filter((child) => child !== false));
}

/** An icon without a label is decoration, which screen readers skip. */
export function icon(name: string, label = ""): HTMLElement {
  const className = `codicon codicon-${name}${name === "loading" ? " codicon-modifier-spin" : ""}`;
  if (label) return element("span", { className, role: "img", ariaLabel: label });
  return element("span", { className, ariaHidden: "true" });
}

export function note(kind: string, ...content: Child[]): HTMLElement {
  const words = content.flatMap<Child>((part) => (typeof part === "string" ? withCode(part) : part));
  return element("div", `note ${kind}`, icon(kind), element("span", "words", ...words));
}

/** Draws what stands between backticks as code, as the server writes settings and commands. */
export function withCode(text: string): (string | HTMLElement)[] {
  return text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? element("code", {}, part) : part));
}

export function actions(...buttons: Child[]): HTMLElement {
  return element("div", "actions", ...buttons);
}

export function button(className: string, label: Child | Child[], action: () => void): HTMLButtonElement {
  // The second half of a double click must not answer the card that has just taken this one's place.
  const onclick = (event: MouseEvent): void => {
    if (event.detail < 2) action();
  };
  return element("button", { className, onclick }, ...[label].flat());
}

export function iconButton(name: string, label: string, action: () => void): HTMLButtonElement {
  return Object.assign(button("icon", icon(name), action), { title: label, ariaLabel: label });
}

/** The button shows a tick for a moment, since nothing else tells that it has worked. */
export function copyButton(label: string, copy: () => void): HTMLButtonElement {
  const made = iconButton("copy", label, () => {
    copy();
    fill(made, icon("check"));
    setTimeout(() => fill(made, icon("copy")), TICK_MS);
  });
  return made;
}

export function disclosure(className: string, ...summary: Child[]): HTMLDetailsElement {
  return element("details", className, element("summary", {}, icon("chevron-right"), ...summary));
}

/** Safari ends the composition before the key that ended it arrives, and marks that key with code 229. */
export function isComposing(event: KeyboardEvent): boolean {
  return event.isComposing || event.keyCode === 229;
}

/** Runs `draw` once in the next frame, however often it was asked for. */
export function perFrame(draw: () => void): () => void {
  let asked = false;
  return () => {
    if (asked) return;
    asked = true;
    requestAnimationFrame(() => {
      asked = false;
      draw();
    });
  };
}

export function count(number: number, noun: string): string {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}
