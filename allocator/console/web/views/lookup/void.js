// Records that a number was cancelled, and why.

import * as api from "../../api.js";
import { h } from "../../lib/dom.js";
import { access, asAdmin } from "../../session.js";
import { confirmThen } from "../../ui/dialog.js";
import { field } from "../../ui/field.js";
import { commit } from "../../ui/receipts.js";
import { editorName } from "../rules/editor.js";

/** found is the number's explanation, and vars its scope. Returns nothing if it cannot be voided. */
export function voidButton(found, vars) {
  const isPossible = access.sql_ledger && access.edits_on && !found.void && ["leased", "issued"].includes(found.status);
  return isPossible && h("div.row", h("button.danger", { onclick: () => askToVoid(found, vars) }, "Void…"));
}

function askToVoid({ number, rule }, vars) {
  const reason = h("input", { type: "text", required: true, autofocus: true, autocomplete: "off" });
  const who = h("input", { type: "text", required: true, value: editorName.get(), autocomplete: "name" });

  async function send() {
    const done = await api.voidNumber({ number, rule, vars, reason: reason.value.trim(), who: who.value.trim() });
    return { title: done.already ? `${number} was void already` : `${number} is void`, text: `The reason on record: ${done.reason}` };
  }

  return confirmThen({
    title: ["Void ", h("bdi", number), "?"],
    content: [h("p.muted", "The audit will list it as cancelled. This cannot be undone, and the number is never issued again."), field("Reason", reason), field("Your name", who)],
    action: "Void it",
    danger: true,
    run: (dialog) => asAdmin(() => commit({ what: `Void ${number}`, send }, dialog)),
  });
}
