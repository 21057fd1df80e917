// The folder's skipped hooks, MCP servers and settings, with the button that trusts them.
import type { TrustCard, TrustSection } from "../src/protocol";
import { actions, button, element, fill, icon, note } from "./dom";
import { post } from "./host";

export class TrustBanner {
  readonly node = element("div", "banner trust");
  private card: TrustCard | null = null;
  private hasChanged = false;

  /** Shows what is skipped now. The same card stays as it is, so that its reader keeps their place. */
  set(card: TrustCard | null): void {
    if (card?.digest === this.card?.digest) return;
    this.hasChanged = this.card !== null;
    this.card = card;
    this.expand();
  }

  expand(): void {
    fill(this.node, this.card !== null && this.draw(this.card));
  }

  private collapse(): void {
    const label = element("span", "clipped", "Skipped files need your trust");
    fill(
      this.node,
      button("link other", [icon("shield"), label], () => this.expand()),
    );
  }

  /** The buttons come last, so that whoever reaches them has scrolled past all that they would trust. */
  private draw({ digest, sections }: TrustCard): HTMLElement {
    return element(
      "section",
      { className: "card", role: "group", ariaLabel: "Trust" },
      element("h2", {}, icon("shield"), "Trust this folder's files?"),
      this.hasChanged
        ? note("warning", "They have changed since they were last shown.")
        : element("div", "dim", "Tenon skips them until you do."),
      ...sections.map(drawSection),
      actions(
        button("primary", "Trust", () => post({ type: "trust", digest })),
        button("", "Not Now", () => this.collapse()),
      ),
    );
  }
}

function drawSection({ heading, lines }: TrustSection): HTMLElement {
  const rows = lines.map((line) => element("div", {}, line));
  return element("div", {}, element("div", "subject", heading), element("pre", "subject", ...rows));
}
