// A form that sends once at a time, and keeps what was typed when it is refused.

import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { Problem } from "../lib/request.js";
import { notice } from "./blocks.js";

/** Calls submit, and shows any problem above the buttons. The element's button is its main one. */
export function form({ content, action, danger, cancel, submit }) {
  const outcome = h("div.slot", { role: "alert" });
  const button = h(danger ? "button.primary.danger" : "button.primary", action);
  const leave = h("button", { type: "button", onclick: () => cancel() }, "Cancel");
  const onsubmit = oneAtATime(button, async () => {
    fill(outcome);
    fill(leave, "Close"); // what has been sent cannot be called back
    await submit().catch((problem) => fill(outcome, refusal(problem)));
    fill(leave, "Cancel");
  });
  const element = h("form.stack.tight", { onsubmit, oninput: () => fill(outcome) },
    content, outcome,
    h("div.row.end", cancel && leave, button));
  return Object.assign(element, { button });
}

/** Returns a listener that runs job, and ignores its event until job has ended. */
export function oneAtATime(button, job) {
  return async (event) => {
    event.preventDefault();
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true"; // disabled would drop the keyboard's focus
    try {
      await job();
    } finally {
      button.ariaDisabled = null;
    }
  };
}

function refusal(problem) {
  if (!(problem instanceof Problem)) reportError(problem);
  return notice("bad", null, h("p", sentence(problem.message)));
}
