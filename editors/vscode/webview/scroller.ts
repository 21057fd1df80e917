// Follows the end of its content, but only while the user is there.
import { element, iconButton } from "./dom";

const NEAR_END = 8; // pixels

export class Scroller {
  readonly node: HTMLElement;
  private readonly viewport: HTMLElement;
  private readonly content: HTMLElement;
  private readonly jump = iconButton("arrow-down", "Go to the end", () => this.follow());
  private following = true;
  private top = 0;

  constructor(...children: HTMLElement[]) {
    this.content = element("div", "content", ...children);
    this.viewport = element("main", { tabIndex: 0, ariaLabel: "Conversation" }, this.content);
    this.node = element("div", "scroller", this.viewport, this.jump);
    this.jump.hidden = true;
    this.viewport.onscroll = () => this.updateFollowing();
    // What the user opens should stay under the pointer.
    this.content.onclick = ({ target }) => {
      if ((target as Element).closest("details:not([open], .bare) > summary")) this.following = false;
    };
    const observer = new ResizeObserver(() => (this.following ? this.follow() : this.updateFollowing()));
    observer.observe(this.content);
    observer.observe(this.viewport);
  }

  follow(): void {
    this.following = true;
    this.jump.hidden = true;
    this.viewport.scrollTop = this.viewport.scrollHeight;
    this.top = this.viewport.scrollTop;
  }

  /** Replaces the content, and leaves the user where they were. */
  keepPosition(redraw: () => void): void {
    const top = this.viewport.scrollTop;
    // Some of the new content is drawn only in the next frame.
    if (!this.following) this.content.style.minHeight = `${this.content.offsetHeight}px`;
    redraw();
    if (this.following) return this.follow();
    this.viewport.scrollTop = top;
    requestAnimationFrame(() => (this.content.style.minHeight = ""));
  }

  /** Only moving up lets go: content that grows also leaves the end behind for a moment. */
  private updateFollowing(): void {
    const { scrollTop, scrollHeight, clientHeight } = this.viewport;
    if (!clientHeight) return;
    const atEnd = scrollHeight - scrollTop - clientHeight <= NEAR_END;
    this.following = atEnd || (this.following && scrollTop >= this.top);
    this.jump.hidden = this.following;
    this.top = scrollTop;
  }
}
