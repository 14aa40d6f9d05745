// Draws one real number, after asking.

import * as api from "../../api.js";
import { to } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { access } from "../../session.js";
import { card, facts } from "../../ui/blocks.js";
import { confirmThen } from "../../ui/dialog.js";
import { codeInput, field } from "../../ui/field.js";
import { commit, randomID } from "../../ui/receipts.js";
import { variablesOf } from "../rules/spec.js";
import { rulePicker } from "./picker.js";

export function drawCard(id, signal) {
  if (!access.draw) return null;
  const picker = rulePicker({ label: "Rule to draw from", required: true, id, needs: variablesOf, signal });

  async function submit(event) {
    event.preventDefault();
    const spec = await picker.rule();
    if (event.target.reportValidity()) askToDraw(picker.id(), picker.vars(), spec);
  }

  return card("Draw a number", "Uses a real number",
    h("form.stack.tight", { onsubmit: submit }, picker.element, h("div.row", h("button", { autofocus: Boolean(id) }, "Draw…"))));
}

function askToDraw(rule, vars, spec) {
  const ref = spec?.gapless && codeInput({ required: true, autofocus: true });
  const key = `console-${randomID()}`;
  return confirmThen({
    title: ["Draw a number from ", h("bdi", rule), "?"],
    content: [
      facts(Object.entries(vars).map(([name, value]) => [name, h("code", h("bdi", value))])),
      ref && field("Ref", ref, "Your own name for the document, such as order-8412. The same ref always gets the same number."),
      h("p.muted", "This is a real number. ", ref ? "If nobody uses it, void it, so that the audit explains it." : "If nobody uses it, it stays a gap in the series."),
    ],
    action: "Draw it",
    run(dialog) {
      const replay = { rule, vars, scope: spec?.scope ?? [], ...(ref ? { ref: ref.value.trim() } : { key }) };
      return commit({ what: `Draw from ${describe(replay)}`, send: sendDraw, replay }, dialog);
    },
  });
}

export async function sendDraw(draw) {
  const number = await api.draw(draw);
  const scoped = Object.fromEntries(Object.entries(draw.vars).filter(([name]) => draw.scope.includes(name)));
  return { title: `Drawn from ${describe(draw)}`, number, link: { label: "Look up this number", href: to.lookup({ number, rule: draw.rule }, scoped) } };
}

function describe({ rule, vars, ref }) {
  const values = Object.entries({ ...vars, ...(ref && { ref }) }).map((pair) => pair.join(": "));
  return values.length > 0 ? `${rule} (${values.join(", ")})` : rule;
}
