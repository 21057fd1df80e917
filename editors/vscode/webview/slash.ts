// The chat's own slash commands. The server adds MCP prompts.
import type { CommandId, FromView } from "../src/chat/messages";

const run = (command: CommandId): FromView => ({ type: "run", command });

export const SLASH_COMMANDS: { text: string; detail: string; message: FromView; takesMessage?: true }[] = [
  { text: "/new", detail: "Start a new task", message: run("tenon.chat.new"), takesMessage: true },
  {
    text: "/plan",
    detail: "Look and plan, but change nothing",
    message: { type: "mode", mode: "plan" },
    takesMessage: true,
  },
  { text: "/act", detail: "Allow changes again", message: { type: "mode", mode: "act" }, takesMessage: true },
  { text: "/diff", detail: "Show what this task changed", message: run("tenon.chat.diff") },
  { text: "/undo", detail: "Take back the last turn's changes", message: run("tenon.chat.undo") },
  { text: "/redo", detail: "Put them back", message: run("tenon.chat.redo") },
  { text: "/history", detail: "Open an earlier task", message: run("tenon.chat.history") },
  { text: "/model", detail: "Choose the model", message: run("tenon.chat.model") },
  { text: "/mcp", detail: "Show the MCP servers", message: run("tenon.chat.mcp") },
  { text: "/cancel", detail: "Cancel the turn", message: run("tenon.chat.cancel") },
  { text: "/stop", detail: "End the background commands", message: { type: "stopAll" } },
];
