// Questions that must be answered before anything else.

import { h, uniqueID } from "../lib/dom.js";
import { form } from "./form.js";

/** Shows content(close, signal), where the signal ends with the dialog. Resolves to what close was given, or to undefined after Escape. */
export function ask(title, content) {
  return new Promise((resolve) => {
    const name = h("h2", { id: uniqueID() }, title);
    const dialog = h("dialog", { "aria-labelledby": name.id });
    const open = new AbortController();
    const close = (answer) => {
      open.abort();
      dialog.close();
      dialog.remove();
      resolve(answer);
    };
    dialog.addEventListener("close", () => close());
    dialog.append(h("div.stack.tight", name, content(close, open.signal)));
    document.body.append(dialog);
    dialog.showModal();
  });
}

/** Asks before a step that cannot be undone. Resolves to what run(signal) returned, or to undefined if the user declined. */
export function confirmThen({ title, content, action, danger, run }) {
  return ask(title, (close, signal) => form({ content, action, danger, cancel: close, submit: async () => close(await run(signal)) }));
}

export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}
