// Finds where a number came from.

import * as api from "../../api.js";
import { reopen, to, varsIn } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { sentence } from "../../lib/format.js";
import { Problem } from "../../lib/request.js";
import { fold, heading, notice } from "../../ui/blocks.js";
import { codeInput, field } from "../../ui/field.js";
import { region } from "../../ui/region.js";
import { empty } from "../../ui/states.js";
import { drawCard } from "./draw.js";
import { explanation } from "./explanation.js";
import { rulePicker } from "./picker.js";
import { voidButton } from "./void.js";

const refusals = {
  invalid_number: "No rule prints this number",
  wrong_check: "The check digit is wrong",
  invalid_variable: "This number needs a value to be read",
  unknown_rule: "There is no such rule",
};

export function lookupView({ query, signal }) {
  const asked = { number: query.number, rule: query.rule, vars: varsIn(query) };
  const number = codeInput({ value: asked.number, required: true, autofocus: !query.draw, placeholder: "SO20261225000124" });
  const picker = rulePicker({ label: "Only this rule", hint: "If empty, every rule is tried.", id: asked.rule, vars: asked.vars, needs: (rule) => rule.scope ?? [], signal });
  const narrowing = fold("Narrow it down", picker.element);
  let hasAskedForScope = false;
  number.classList.add("large");
  narrowing.open = Boolean(asked.rule);

  function submit(event) {
    event.preventDefault();
    reopen(to.lookup({ number: number.value.trim(), rule: picker.id() }, picker.vars()));
  }

  // The rule is often left over from the look-up before, so its refusal alone would mislead.
  async function load(ended) {
    const found = await explain(asked, ended);
    if (!asked.rule || found.code !== "invalid_number") return { found };
    return { found: await explain({ number: asked.number, vars: {} }, ended), notByChosen: true };
  }

  function render({ found, notByChosen }) {
    // A serial with no counter belongs to a rule with a scope, whose value only the user knows.
    const needsScope = found.status === "unknown" && !found.key;
    if (!hasAskedForScope && (needsScope || found.code === "invalid_variable")) {
      hasAskedForScope = narrowing.open = true;
      if (needsScope) picker.choose(found.rule);
    }
    return h("div.stack",
      notByChosen && notice("plain", ["The rule ", h("bdi", asked.rule), " does not print this number"], h("p", "So every rule was tried.")),
      found instanceof Problem ? refusal(found) : [explanation(found), voidButton(found, notByChosen ? {} : asked.vars)]);
  }

  return [
    heading({ title: "Look up", about: "Paste a number to see its rule, its parts and who leased it. Stray spaces and small letters are fine." }),
    h("form.card.stack.tight", { role: "search", onsubmit: submit }, h("div.search", field("Number", number), h("button.primary", "Look up")), narrowing),
    Boolean(asked.number) && h("section.card", { "aria-label": "Result", "aria-live": "polite" }, region({ signal, load, render })),
    drawCard(query.draw, signal),
  ];
}

const explain = (asked, signal) => api.explain(asked, signal).catch((problem) => (problem.code in refusals ? problem : Promise.reject(problem)));

function refusal({ code, message }) {
  const why = code === "invalid_number" ? "Check it for a slip. It may also come from another system." : sentence(message.replace(/^invalid number "(?:[^"\\]|\\.)*": /, ""));
  return empty(refusals[code], why);
}
