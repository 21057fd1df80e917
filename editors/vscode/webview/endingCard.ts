// The card of a turn that went wrong, with a button for each fix that the server names.
import { FIX_COMMANDS } from "../src/fixes";
import type { Fix, TurnEnded } from "../src/protocol";
import { actions, button, element, note } from "./dom";
import { commandButton, post } from "./host";

const NO_KEY = "No API key is set. Tenon keeps the one that you give in VS Code's secret storage.";

export function endingCard({ outcome, error, keyProblem, fixes }: TurnEnded): HTMLElement {
  const noKey = keyProblem === "missing";
  const buttons = actions(...fixes.map(fixButton));
  buttons.firstElementChild?.classList.add("primary");
  const message = note(outcome === "limit" ? "warning" : "error", noKey ? NO_KEY : error);
  return element("section", noKey ? "card ending no-key" : "card ending", message, buttons);
}

function fixButton(fix: Fix): HTMLElement | false {
  if (fix === "continue") return button("", "Continue", () => post({ type: "say", text: "Continue." }));
  const labelAndCommand = FIX_COMMANDS[fix];
  return labelAndCommand ? commandButton("", ...labelAndCommand) : false;
}
