// Edits one rule, new or stored, beside its preview.

import * as api from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { aboutRule } from "../../lib/format.js";
import { perBrowser, perTab } from "../../lib/storage.js";
import { access, asAdmin } from "../../session.js";
import { card, notice, toast } from "../../ui/blocks.js";
import { codeInput, field } from "../../ui/field.js";
import { oneAtATime } from "../../ui/form.js";
import { conflictNotice } from "./conflict.js";
import { ruleForm } from "./form.js";
import { previewCard, requireComplete } from "./preview.js";
import { changes } from "./spec.js";

/** The name under which this user's edits go into the history. */
export const editorName = perBrowser("editor");

export const draftOf = (id) => perTab(`rule:${id}`);

/**
 * Work is {id, rule, base}: what is typed, and the entry that it began from, or null for a new rule.
 * It is kept in draft until it is saved or discarded, so that neither a reload nor a look at another view loses it.
 * saved(id, warnings) follows a save, and discarded a discard.
 */
export function editor({ fresh, draft, signal, saved, discarded }) {
  const readOnly = fresh.base?.source === "file";
  const resumed = !readOnly && draft.get();
  let work = resumed || fresh;

  const [basics, options] = [h("div.stack.tight"), h("div")];
  const outcome = h("div.slot", { role: "alert", tabindex: -1 });
  const preview = previewCard(() => work, signal);
  const save = h("button.primary", { type: "button", disabled: !access.edits_on }, "Save rule");
  const discardButton = h("button", { type: "button", hidden: !resumed, onclick: discard }, "Discard changes");

  function change(part) {
    work = { ...work, ...part };
    const differs = work.id !== fresh.id || work.base?.revision !== fresh.base?.revision || changes(fresh.rule, work.rule).length > 0;
    draft.set(differs ? work : null);
    discardButton.hidden = !differs;
    preview.changed();
  }

  function discard() {
    draft.set(null);
    discarded();
  }

  function showForm() {
    const parts = ruleForm(work.rule, { readOnly, changed: (rule) => change({ rule }) });
    const id = codeInput({ value: work.id, required: true, oninput: () => change({ id: id.value.trim() }) });
    fill(basics, !fresh.base && field("Id", id, "What programs call the rule, such as invoice. It cannot be changed later."), parts.basics);
    fill(options, parts.options);
  }

  function tell(content) {
    fill(outcome, content).focus();
  }

  function rebase(latest, rule) {
    change({ base: latest, rule });
    showForm();
    tell(notice("info", "Not saved yet", h("p", "Check the form and the preview, then save.")));
  }

  async function submit() {
    const sent = work;
    fill(outcome);
    try {
      requireComplete(sent.rule);
      finish(sent, await asAdmin(() => api.saveRule(sent.id, sent.rule, sent.base?.revision, editorName.get())));
    } catch (problem) {
      if (problem.passing) change({ unanswered: sent.id });
      if (problem.code === "precondition_failed") await compare(sent).catch(refuse);
      else refuse(problem);
    }
  }

  // What was typed while the save was under way becomes a draft on top of it.
  function finish({ id, rule }, { revision, warnings = [] }) {
    const typed = draft.get() ?? work;
    draft.set(null);
    if (changes(rule, typed.rule).length > 0) draftOf(id).set({ id, rule: typed.rule, base: { id, revision, rule } });
    if (signal.aborted) toast(`Saved ${id}.`);
    else saved(id, warnings);
  }

  function refuse(problem) {
    const title = problem.passing ? "It is not known whether the rule was saved. Saving again is safe." : "Not saved";
    if (signal.aborted) toast(`${work.id}: ${title}`);
    tell(notice("bad", title, h("p", aboutRule(problem.message))));
  }

  async function compare(sent) {
    const { id, rule, base, unanswered } = sent;
    const latest = await api.entry(id);
    // The other editor may be this one, in a save whose answer was lost. A new rule's twin is otherwise someone else's.
    const isOwn = (base || unanswered === id) && latest?.rule && changes(latest.rule, rule).length === 0;
    if (isOwn) return finish(sent, latest);
    if (signal.aborted) toast(`${id}: Not saved`);
    tell(conflictNotice({ id, base: base ?? (fresh.base && {}), latest, mine: () => work.rule, rebase: (merged) => rebase(latest, merged), discard }));
  }

  showForm();
  // Only the button saves, and never Enter in a field.
  save.addEventListener("click", oneAtATime(save, () => save.form.reportValidity() && submit()));
  return h("form.editor", { onsubmit: (event) => event.preventDefault() },
    card("Format", resumed && "With the changes that you had not saved", basics),
    preview,
    card("Options", null, options),
    !readOnly && h("section.card.stack.tight", outcome, editsOffNotice(), h("div.save", editorField(), h("div.row", discardButton, save))));
}

function editorField() {
  const input = h("input", { type: "text", value: editorName.get(), autocomplete: "name", oninput: () => editorName.set(input.value.trim()) });
  return field("Your name, for the history", input);
}

function editsOffNotice() {
  return !access.edits_on && notice("plain", "Edits are off on this server",
    h("p", "You can try changes here, but not save them. To allow edits, start the server with ", h("code", "SEQLEASE_ADMIN_TOKEN"), "."));
}
