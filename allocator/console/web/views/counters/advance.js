// The dialog that raises a counter. It tries the change first, shows the result, and only then asks.

import * as api from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { count, plural } from "../../lib/format.js";
import { asAdmin } from "../../session.js";
import { facts, notice } from "../../ui/blocks.js";
import { ask } from "../../ui/dialog.js";
import { codeInput, field, requireWhole } from "../../ui/field.js";
import { form } from "../../ui/form.js";
import { commit } from "../../ui/receipts.js";
import { stateBadge } from "./state.js";

const tryLabel = "Show what this does";

export const askToAdvance = (key) => ask("Advance this counter", (close, dialog) => advanceForm(key, close, dialog));

function advanceForm(key, close, dialog) {
  let shown = null; // the request whose result the user is looking at, with that result
  const edited = () => showPlan(null);
  const input = codeInput({ inputmode: "numeric", required: true, autofocus: true, oninput: edited });
  const margin = codeInput({ inputmode: "numeric", oninput: edited });
  const force = h("input", { type: "checkbox", oninput: edited });
  const marginField = field("Margin for stock", margin,
    "Processes hold serials in memory that your records do not show yet. Give more than all of them together can hold. It is added to the serial above.");
  const forceField = field("Leave it with no serials", force, "Every draw from it then fails until its next reset.");
  const plan = h("div.slot", { role: "status" });
  const typed = () => [input.value, margin.value, force.checked].join();
  marginField.hidden = forceField.hidden = true;

  function showPlan(next) {
    shown = next;
    fill(plan, shown && describe(shown.result));
    element.button.textContent = shown ? `Advance to ${count(shown.result.after.value)}` : tryLabel;
    element.button.classList.toggle("danger", Boolean(shown));
  }

  // A counter that Redis does not have may have been lost, so it is treated as a stopped one while there is a stop.
  async function askForMargin() {
    const counter = await api.counter(key, dialog).catch(() => null);
    const stopped = counter ? counter.state === "stopped" : (await api.stop(dialog).catch(() => null))?.stopped;
    margin.required = Boolean(stopped) && !counter?.ordered;
    marginField.hidden = !margin.required;
  }

  async function tryIt() {
    const asTyped = typed();
    const to = requireWhole(input);
    await askForMargin();
    if (!element.reportValidity()) return;
    const request = { key, to, skip: margin.required ? requireWhole(margin) : undefined, force: force.checked };
    try {
      const result = await asAdmin(() => api.advance({ ...request, dry_run: true }));
      if (typed() === asTyped) showPlan({ request, result });
    } catch (problem) {
      if (problem.code === "nothing_left") forceField.hidden = false;
      throw problem;
    }
  }

  async function doIt({ request, result }) {
    async function send() {
      const { after, note } = await api.advance(request);
      return { title: `${key} now stands at ${count(after.value)}`, text: note };
    }
    close(await asAdmin(() => commit({ what: `Advance ${key} to ${count(result.after.value)}`, send }, dialog)));
  }

  const element = form({
    content: [
      h("p.muted", "Later leases from ", h("code", key), " will start above the serial that you give. A counter can never be lowered again."),
      field("Advance to", input, "After a loss, give the highest serial in your own records."),
      marginField,
      forceField,
      plan,
    ],
    action: tryLabel,
    cancel: close,
    submit: () => (shown ? doIt(shown) : tryIt()),
  });
  askForMargin();
  // The second click of a double click must not answer a question that nobody has read.
  element.button.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  input.addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  return element;
}

function describe({ before, after, new: isNew }) {
  const passed = after.value - before.value;
  const bounded = after.used !== undefined;
  const title = isNew ? "This creates the counter" : passed > 0 ? `This passes over ${plural(passed, "serial")}` : "The counter is that high already";
  return notice(bounded && after.left === 0 ? "bad" : "warn", title, facts([
    ["Stands at", `${count(before.value)} → ${count(after.value)}`],
    ["Serials left", bounded && (before.used === undefined ? count(after.left) : `${count(before.left)} → ${count(after.left)}`)],
    ["State", !isNew && before.state !== after.state && [stateBadge(before), " → ", stateBadge(after)]],
  ]), h("p.muted", "Other processes may issue lower numbers from memory until their next lease."));
}
