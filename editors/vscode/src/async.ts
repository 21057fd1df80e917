// Waiting for a condition, and running steps in order.
import { setTimeout as sleep } from "node:timers/promises";

/** Polls a condition, and returns false if it does not hold in time. */
export async function waitUntil(
  condition: () => boolean | Promise<boolean>,
  timeoutMs: number,
  intervalMs = 50,
): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  while (Date.now() < deadline) {
    if (await condition()) return true;
    await sleep(intervalMs);
  }
  return false;
}

/** Runs each step once the one before it has ended, whether or not that failed. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  add<Result>(step: () => Result | Promise<Result>): Promise<Result> {
    const result = this.last.then(step);
    this.last = result.catch(() => undefined);
    return result;
  }
}
