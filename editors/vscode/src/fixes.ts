// The button for each fix that the server names with an error. The chat view imports this too.
import type { CommandId } from "./chat/messages";
import type { Fix } from "./protocol";

export const FIX_COMMANDS: Partial<Record<Fix, [label: string, command: CommandId]>> = {
  choose_model: ["Choose Model", "tenon.chat.model"],
  choose_provider: ["Choose Provider", "tenon.chat.provider"],
  set_key: ["Set API Key", "tenon.setKey"],
  open_settings: ["Open Settings", "tenon.openSettings"],
  new_task: ["New Task", "tenon.chat.new"],
  show_log: ["Show Output", "tenon.showOutput"],
};
