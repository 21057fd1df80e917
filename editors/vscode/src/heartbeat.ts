// Notices that a remote window has gone. Its extension host runs on for minutes or hours, in case it returns.

export const BEAT_MS = 2000;
export const MAX_MISSED_BEATS = 6;

export interface HeartbeatOptions {
  /** Asks the window something. While the window is gone, the promise stays pending. */
  ping: () => PromiseLike<unknown>;
  onGone: () => void;
  onBack: () => void;
}

export class Heartbeat {
  private readonly timer = setInterval(() => this.beat(), BEAT_MS);
  private pending: Promise<void> | undefined;
  /** Beats are counted instead of seconds, so that a machine that slept does not seem to have lost its window. */
  private missedBeats = 0;

  constructor(private readonly options: HeartbeatOptions) {}

  /** Resolves at once, unless the window's answer is overdue. Then it resolves when the answer comes. */
  async whenPresent(): Promise<void> {
    if (this.missedBeats > 0) await this.pending;
  }

  /** The window has sent something else. A busy one can be far behind with its answers, but is still there. */
  noteSignOfLife(): void {
    if (this.missedBeats < MAX_MISSED_BEATS) this.missedBeats = 0;
  }

  dispose(): void {
    clearInterval(this.timer);
  }

  private beat(): void {
    if (!this.pending) {
      const answered = (): void => this.answered();
      this.pending = Promise.resolve(this.options.ping()).then(answered, answered);
      return;
    }
    this.missedBeats++;
    if (this.missedBeats === MAX_MISSED_BEATS) this.options.onGone();
  }

  private answered(): void {
    const wasGone = this.missedBeats >= MAX_MISSED_BEATS;
    this.pending = undefined;
    this.missedBeats = 0;
    if (wasGone) this.options.onBack();
  }
}
