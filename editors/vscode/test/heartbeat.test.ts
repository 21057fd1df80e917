import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { setImmediate as settle } from "node:timers/promises";
import { BEAT_MS, Heartbeat, MAX_MISSED_BEATS } from "../src/heartbeat";

class FakeWindow {
  readonly log: string[] = [];
  readonly heartbeat: Heartbeat;
  answer = (): void => {};

  constructor(private readonly context: TestContext) {
    context.mock.timers.enable({ apis: ["setInterval"] });
    this.heartbeat = new Heartbeat({
      ping: () => new Promise<void>((resolve) => (this.answer = resolve)),
      onGone: () => this.log.push("gone"),
      onBack: () => this.log.push("back"),
    });
  }

  async wait(beats: number): Promise<void> {
    await settle();
    for (let beat = 0; beat < beats; beat++) this.context.mock.timers.tick(BEAT_MS);
    await settle();
  }
}

test("a silent window is given up once, and taken back when it answers", async (context) => {
  const window = new FakeWindow(context);
  await window.wait(3 * MAX_MISSED_BEATS);
  assert.deepEqual(window.log, ["gone"]);
  window.answer();
  await window.wait(0);
  assert.deepEqual(window.log, ["gone", "back"]);
});

test("a slow window is kept, and nothing is said for it while its answer is overdue", async (context) => {
  const window = new FakeWindow(context);
  await window.wait(1);
  await window.heartbeat.whenPresent();
  await window.wait(MAX_MISSED_BEATS - 1);
  void window.heartbeat.whenPresent().then(() => window.log.push("present"));
  await window.wait(0);
  assert.deepEqual([...window.log], []);
  window.answer();
  await window.wait(MAX_MISSED_BEATS);
  assert.deepEqual(window.log, ["present"]);
});

test("a window in which the user types is kept, however late its answer is", async (context) => {
  const window = new FakeWindow(context);
  for (let beat = 0; beat < 3 * MAX_MISSED_BEATS; beat++) {
    await window.wait(1);
    window.heartbeat.noteSignOfLife();
  }
  assert.deepEqual([...window.log], []);
  await window.wait(MAX_MISSED_BEATS);
  window.heartbeat.noteSignOfLife();
  window.answer();
  await window.wait(0);
  assert.deepEqual(window.log, ["gone", "back"]);
});
