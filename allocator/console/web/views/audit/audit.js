// Every series of a rule between two dates, for whoever must account for each number.

import * as api from "../../api.js";
import { remember, to, varsIn } from "../../lib/address.js";
import { fill, h } from "../../lib/dom.js";
import { sentence } from "../../lib/format.js";
import { access } from "../../session.js";
import { heading, notice } from "../../ui/blocks.js";
import { field } from "../../ui/field.js";
import { oneAtATime } from "../../ui/form.js";
import { region } from "../../ui/region.js";
import { rulePicker } from "../lookup/picker.js";
import { variablesOf } from "../rules/spec.js";
import { report } from "./report.js";

const rest = 30_000; // an audit reads every record of its series

export function auditView({ query, signal }) {
  const picker = rulePicker({ label: "Rule", required: true, id: query.rule, vars: varsIn(query), needs: variablesOf, valueHint: "If empty, every one.", signal });
  const [first, last] = [h("input", { type: "date", value: query.from }), h("input", { type: "date", value: query.to })];
  const saved = h("input", { type: "file", required: !access.ledger });
  const result = h("div.stack");
  let showing = null;

  function show() {
    const asked = { rule: picker.id(), from: first.value, to: last.value, vars: picker.vars(), file: saved.files[0] };
    remember(to.audit({ rule: asked.rule, from: asked.from, to: asked.to }, asked.vars));
    showing?.abort();
    showing = new AbortController();
    const outcome = h("div.slot", { role: "alert" });
    const render = (audit) => report(audit, asked, downloadButton(asked, outcome));
    fill(result, outcome, region({ signal: AbortSignal.any([signal, showing.signal]), rest, load: (ended) => api.audit(asked, ended), render }));
  }

  function submit(event) {
    event.preventDefault();
    show();
  }

  const savedHint = access.ledger
    ? "Optional: a file with one number a line. It shows which numbers were issued and never saved."
    : "A file with one number a line. This server has no ledger, so the audit needs it, and finds gaps but not their causes.";
  if (query.rule && access.ledger) show();
  return [
    heading({ title: "Audit", about: "Each series of a rule, with its first and last number and the cause of every gap." }),
    h("form.card.stack.tight", { onsubmit: submit },
      picker.element,
      h("div.fields", field("From", first, "If empty, from the start."), field("To", last, "That day counts too.")),
      field("Numbers that your application saved", saved, savedHint),
      h("div.row", h("button.primary", "Run the audit"))),
    result,
  ];
}

// A plain link could not carry the token.
function downloadButton(asked, outcome) {
  const button = h("button", { type: "button" }, "Download CSV");
  button.addEventListener("click", oneAtATime(button, async () => {
    fill(outcome);
    try {
      const href = URL.createObjectURL(await api.auditCSV(asked));
      h("a", { href, download: `${["audit", asked.rule, asked.from, asked.to].filter(Boolean).join("-")}.csv` }).click();
      URL.revokeObjectURL(href);
    } catch (problem) {
      fill(outcome, notice("bad", "Not downloaded", h("p", sentence(problem.message))));
    }
  }));
  return button;
}
