// One rule that exists: its editor and its history.

import * as api from "../../api.js";
import { reopen, to } from "../../lib/address.js";
import { fill, h } from "../../lib/dom.js";
import { aboutRule, sentence } from "../../lib/format.js";
import { Problem } from "../../lib/request.js";
import { access, asAdmin } from "../../session.js";
import { card, heading, notice, toast } from "../../ui/blocks.js";
import { confirmThen } from "../../ui/dialog.js";
import { commit } from "../../ui/receipts.js";
import { region } from "../../ui/region.js";
import { empty } from "../../ui/states.js";
import { draftOf, editor, editorName } from "./editor.js";
import { historyRegion } from "./history.js";

// The warnings of an edit exist only in the answer to it, and must be seen on the page that follows.
let warningsOfSave = [];

export function openSaved(id, warnings) {
  warningsOfSave = warnings;
  toast(`Saved ${id}.`);
  reopen(to.rule(id));
}

export function ruleView({ name: id, signal }) {
  const draft = draftOf(id);
  const warnings = warningsOfSave.splice(0);
  const actions = h("div.row");

  function render(entry) {
    const inFile = entry?.source === "file";
    // A draft outlives a delete by someone else, so that it can still be saved.
    const base = entry ?? draft.get()?.base ?? (draft.get() && { id });
    fill(actions,
      entry?.rule && access.draw && h("a.button", { href: to.lookup({ draw: id }) }, "Draw a number…"),
      entry?.rule && h("a.button", { href: to.audit({ rule: id }) }, "Audit this rule"),
      entry && !inFile && access.edits_on && h("button.danger", { onclick: () => askToDelete(entry, draft) }, "Delete…"),
      !entry && access.edits_on && h("button.danger", { onclick: () => askToForget(id) }, "Forget…"));
    return h("div.stack",
      warnings.length > 0 && notice("warn", "Saved, with a warning", warnings.map((warning) => h("p", sentence(warning)))),
      inFile && notice("plain", "Read only", h("p", "This rule is in the server's config file. To change it, edit that file and restart the server.")),
      entry?.error && notice("bad", "This rule is broken", h("p", aboutRule(entry.error))),
      entry && !inFile && newsOf(entry, signal),
      base
        ? editor({ fresh: { id, rule: base.rule ?? {}, base }, draft, signal, saved: openSaved, discarded: () => reopen(to.rule(id)) })
        : h("section.card", empty("There is no such rule", "It was never made, or it has been deleted.", h("a.button", { href: to.rules() }, "See all rules"))),
      !inFile && card("History", "Newest first", historyRegion(id, signal)));
  }

  return [
    heading({ title: h("bdi", id), back: { href: to.rules(), label: "Rules" }, actions }),
    region({ signal, once: true, load: (ended) => api.entry(id, ended), render }),
  ];
}

// The form does not follow the store, so this says when the two have parted.
function newsOf({ id, revision }, signal) {
  const render = (latest) => latest?.revision !== revision && notice("warn", `This rule has been ${latest ? "changed" : "deleted"} since you opened it`,
    h("div.row", h("button.compact", { type: "button", onclick: () => reopen(to.rule(id)) }, "Open it again")));
  const news = region({ signal, load: (ended) => api.entry(id, ended).catch(() => ({ revision })), render });
  news.classList.add("optional");
  return news;
}

async function askToDelete({ id, revision }, draft) {
  async function send() {
    await api.deleteRule(id, revision, editorName.get()).catch((problem) => {
      if (problem.code !== "precondition_failed") throw problem;
      throw new Problem(problem.code, "someone changed this rule after you opened it; open it again to see how");
    });
    draft.set(null);
    return { title: `Deleted ${id}.` };
  }

  const deleted = await confirmThen({
    title: ["Delete ", h("bdi", id), "?"],
    content: h("p.muted", "Every program that draws from this rule will fail. Its counters and its history stay, so the same rule, saved again, carries on where it stopped."),
    action: "Delete rule",
    danger: true,
    run: (dialog) => asAdmin(() => commit({ what: `Delete ${id}`, send }, dialog)),
  });
  if (deleted) reopen(to.rules());
}

function askToForget(id) {
  const send = () => api.forgetRule(id, editorName.get()).then(() => ({ title: `Forgot ${id}.` }));
  return confirmThen({
    title: ["Forget ", h("bdi", id), "?"],
    content: h("p.muted", "Other rules may then print the numbers that this one issued. Do it only if none of them is in use anywhere."),
    action: "Forget it",
    danger: true,
    run: (dialog) => asAdmin(() => commit({ what: `Forget ${id}`, send }, dialog)),
  });
}
