// Builds elements. Strings always become text nodes.

type Child = Node | string | false;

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
  return element("div", `note ${kind}`, icon(kind), element("span", "words", ...content));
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
