// The chat page: lays out its parts and hands each message to them.
import "@vscode/codicons/dist/codicon.css";
import "./styles/base.css";
import "./styles/transcript.css";
import "./styles/markdown.css";
import "./styles/composer.css";
import type { ToView } from "../src/chat/messages";
import type { Event, HistoryEvent, TaskState } from "../src/protocol";
import { Activity } from "./activity";
import { otherTaskButtons, serverBanner, setupCard, welcome } from "./banners";
import { CommitCards } from "./commitCard";
import { Composer } from "./composer";
import { TaskPanel } from "./taskPanel";
import { element, fill } from "./dom";
import { Drafts } from "./drafts";
import { Footer } from "./footer";
import { Header } from "./header";
import { post } from "./host";
import { ActionBar } from "./actionBar";
import { contextCard, helpCard } from "./reportCards";
import { ResultBar } from "./resultBar";
import { Scroller } from "./scroller";
import { Transcript } from "./transcript";
import { TrustBanner } from "./trustCard";

const serverStatus = element("div", { className: "banner", role: "status" });
const others = element("nav", { className: "banner", ariaLabel: "Other tasks", ariaLive: "polite" });
const header = new Header();
const setup = element("div", "setup");
const trust = new TrustBanner();
const drafts = new Drafts();
const transcript = new Transcript(drafts);
const activity = new Activity();
const scroller = new Scroller(transcript.node, welcome(setup), activity.node);
const taskPanel = new TaskPanel();
const resultBar = new ResultBar();
const commitCards = new CommitCards();
const actionBar = new ActionBar(() => transcript.showApproval());
const composer = new Composer(drafts);
const footer = new Footer();
let state: TaskState | undefined;

function receive(message: ToView): void {
  switch (message.type) {
    case "drafts":
      composer.restoreDrafts(message.drafts, message.images);
      return reportDrafting();
    case "event":
      return handleEvent(message.event);
    case "state":
      state = message.state;
      return activity.show(state);
    case "task":
      state = undefined;
      composer.setTask(message.taskId);
      composer.showError("");
      commitCards.setTask(message.taskId);
      for (const part of [header, transcript, taskPanel, footer]) part.clear();
      return scroller.follow();
    case "server":
      fill(serverStatus, serverBanner(message.state));
      if (message.state.name === "running") {
        composer.showError("");
        post({ type: "complete", word: "/" });
      } else {
        state = undefined;
        transcript.interrupt();
      }
      return;
    case "status":
      footer.setModel(message.status.model);
      fill(setup, message.status.needsKey && setupCard(message.status));
      document.body.classList.toggle("has-key", !message.status.needsKey);
      trust.set(message.status.untrusted);
      return footer.setMcp(message.status.mcp);
    case "showTrust":
      return trust.expand();
    case "mode":
      return composer.setMode(message.mode);
    case "changes":
      return taskPanel.setChanges(message.files);
    case "others":
      return fill(others, ...otherTaskButtons(message.tasks, message.unmerged));
    case "worktree":
      return composer.setWorktree(message.on);
    case "commitDraft":
      return commitCards.open(message.taskId, message.message, message.report);
    case "commitEnded":
      return commitCards.ended(message.taskId, message.error);
    case "sent":
      transcript.showImages(composer.sent(message.error, message.attached)?.images ?? []);
      return scroller.follow();
    case "problem":
      return composer.showError(message.text);
    case "offers":
      return composer.completion.receive(message.word, message.offers);
    case "mention":
      return composer.mention(message.text);
    case "image":
      return composer.addImage(message.image);
    case "takenBack":
      return composer.prepend(message.text, message.attachments, message.taskId);
    case "context":
      return transcript.showReport(contextCard(message.report));
    case "help":
      return transcript.showReport(helpCard(message.commands));
    case "deleted":
      return drafts.forget(message.taskId);
    case "excerpt":
      return composer.addExcerpt(message.excerpt);
    case "focus":
      return composer.input.focus();
  }
}

function handleEvent(event: Event | HistoryEvent): void {
  if (event.type === "history") return scroller.keepPosition(() => redraw(event));
  draw(event);
  activity.announce(event);
  if (event.type === "notice" && event.topic === "untrusted") trust.expand();
  if (event.type === "message_returned") composer.restore(event);
  if (event.type === "approval_settled" || event.type === "turn_ended") keepUnsentReasons();
}

/** A reason whose card has gone, as when another window answered, moves into the input. */
function keepUnsentReasons(): void {
  for (const [approvalId, reason] of Object.entries(drafts.current.reasons)) {
    if (transcript.hasApproval(approvalId)) continue;
    drafts.setReason(approvalId, "");
    composer.prepend(reason);
  }
}

function redraw({ events, state }: HistoryEvent): void {
  taskPanel.setTodos([]);
  transcript.redraw(() => events.forEach(draw));
  if (state.unfinished) transcript.showUnfinished(state.elsewhere);
  keepUnsentReasons();
}

function draw(event: Event): void {
  transcript.handleEvent(event);
  if (event.type === "todos") taskPanel.setTodos(event.items);
  else if (event.type === "usage") footer.setUsage(event);
}

function drawTurn(): void {
  activity.node.hidden = !state?.running || state.waiting !== null;
  header.show(state);
  taskPanel.setState(state);
  resultBar.show(state, taskPanel.hasChanges);
  transcript.setState(state);
  footer.setGauge(state?.usage ?? "");
  actionBar.show(state, composer.input.value !== "");
  composer.setTurn(state?.running ?? false, placeholder());
}

function placeholder(): string {
  if (state?.parent) return "A subagent takes no messages";
  if (state?.elsewhere) return "This task is busy in another Tenon";
  if (state?.waiting === "question") return "Type your answer";
  if (state?.running) return "Add to the running turn";
  return transcript.node.hasChildNodes() ? "Reply, or ask for more" : "Describe a task";
}

function reportDrafting(): void {
  if (composer.input.value) post({ type: "drafting" });
}

/** The focus goes to the input when the button that had it is gone. */
function keepingFocus(change: () => void): void {
  const focused = document.hasFocus() ? document.activeElement : null;
  change();
  if (!(focused instanceof HTMLElement)) return;
  if (!focused.checkVisibility()) composer.input.focus();
  // A redraw moves the cards that still wait, which drops their focus.
  else if (document.activeElement === document.body) focused.focus({ preventScroll: true });
}

window.addEventListener("message", ({ data, origin }: MessageEvent<ToView[]>) => {
  if (origin !== window.origin) return;
  keepingFocus(() => {
    data.forEach(receive);
    drawTurn();
  });
});
composer.input.addEventListener("input", drawTurn);
// Focusing the view means the input, but a click may be the start of a selection.
window.addEventListener("focus", () => {
  if (document.activeElement === document.body && !document.body.matches(":active")) composer.input.focus();
});

document.body.append(serverStatus, others, header.node, trust.node, scroller.node);
document.body.append(taskPanel.node, resultBar.node, commitCards.node);
document.body.append(actionBar.node, composer.node, footer.node, activity.announcer);
drawTurn();
if (document.hasFocus()) composer.input.focus();
post({ type: "ready" });
reportDrafting();
composer.input.addEventListener("input", reportDrafting, { once: true });
