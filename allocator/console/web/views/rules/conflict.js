// What an editor is told when someone else saved first.

import { to } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { notice } from "../../ui/blocks.js";
import { changeList } from "./changes.js";
import { changes, merge } from "./spec.js";

/**
 * base is the entry that the edit began from, or null for a new rule. latest is the entry now, or null if it is gone.
 * rebase(rule) carries on from latest, with that rule in the form.
 */
export function conflictNotice({ id, base, latest, mine, rebase, discard }) {
  const button = (label, onclick) => h("button.compact", { type: "button", onclick }, label);
  if (!base) {
    return notice("bad", "Not saved: that id is taken", h("p", "Choose another id, or ", h("a", { href: to.rule(id) }, "open the rule that has it"), "."));
  }
  if (!latest) {
    return notice("bad", "Not saved: someone deleted this rule while you were editing",
      h("p", "What you typed is still here."),
      h("div.row", button("Keep it as a new rule", () => rebase(mine())), button("Discard my changes", discard)));
  }
  const [before, theirs] = [base.rule ?? {}, latest.rule ?? base.rule ?? {}];
  const theyChanged = changes(before, theirs).map((change) => change.path);
  const both = changes(before, mine()).filter((change) => theyChanged.includes(change.path)).map((change) => `“${change.label}”`);
  return notice("bad", "Not saved: someone changed this rule while you were editing",
    h("p", "What you typed is still here.", theyChanged.length > 0 && " They changed:"),
    changeList(before, theirs),
    both.length > 0 && h("p", `You both changed ${both.join(", ")}. Combining keeps the entries of both in a list, and otherwise your value.`),
    h("div.row", button("Combine with my changes", () => rebase(merge(before, mine(), theirs))), button("Discard my changes", discard)));
}
