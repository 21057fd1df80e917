// Notifications about tasks that the user has in view nowhere.
import { notify } from "../notifications";
import type { Reviews } from "../review/reviews";
import type { Server } from "../server";
import type { ProjectTasks } from "../tasks/projectTasks";
import type { ChatView } from "./view";

const MAX_LENGTH = 200; // characters

export function showAlerts(
  server: Server,
  tasks: ProjectTasks,
  reviews: Reviews,
  view: ChatView,
  open: (taskId: string) => Promise<void>,
): void {
  async function offer(level: "Information" | "Warning", text: string, taskId: string): Promise<void> {
    if (tasks.isWatchedElsewhere(taskId)) return;
    if (await notify(level, text.slice(0, MAX_LENGTH), "Show")) await open(taskId);
  }

  /** A visible chat lists the other tasks at its top, so it needs no notification. */
  function offerIfHidden(level: "Information" | "Warning", text: string, taskId: string): void {
    if (!view.visible) void offer(level, text, taskId);
  }

  function announceWaiting(subject: string, taskId: string): void {
    offerIfHidden("Information", `Tenon is waiting for you: ${subject}`, taskId);
  }

  server.on("tenon/event", (event) => {
    const { taskId } = event;
    if (tasks.stateOf(taskId)?.parent && event.type === "approval_asked") return; // Its task asks the same.
    if (event.type === "question_asked") announceWaiting(event.question, taskId);
    if (event.type === "approval_asked" && !reviews.isShown(event.approval.id))
      announceWaiting(event.approval.title, taskId);
    if (event.type === "notice" && (event.topic === "background" || event.topic === "lost_edit")) {
      const isInView = view.visible && taskId === tasks.openTaskId;
      const level = event.topic === "lost_edit" ? "Warning" : "Information";
      if (!isInView) void offer(level, `Tenon: ${event.text}`, taskId);
    }
  });
  server.on("tenon/roster", ({ alert }) => {
    // An end that another window showed is in the list no more, so only the alert says that it was watched.
    if (!alert || alert.watched) return;
    if (alert.status === "failed")
      offerIfHidden("Warning", `A task of Tenon's failed: ${alert.title}`, alert.taskId);
    if (alert.status === "done")
      offerIfHidden("Information", `Tenon has finished: ${alert.title}`, alert.taskId);
  });
}
