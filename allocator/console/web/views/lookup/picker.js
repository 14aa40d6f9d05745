// A field for a rule's id, followed by a field for each value that the rule needs.

import * as api from "../../api.js";
import { fill, h, uniqueID } from "../../lib/dom.js";
import { afterTyping } from "../../lib/timing.js";
import { codeInput, field } from "../../ui/field.js";

/** needs(rule) names the variables to ask for, which with a valueHint are optional. Returns {element, id(), vars(), rule(), choose(id)}. */
export function rulePicker({ label, hint, required, id, vars = {}, needs, valueHint, signal }) {
  const suggestions = h("datalist", { id: uniqueID() });
  const input = codeInput({ value: id, required, list: suggestions.id, oninput: afterTyping(signal, refresh) });
  const values = h("div.contents");
  const given = new Map(Object.entries(vars));
  let names = [...given.keys()];

  // The list is only an aid: if it fails, the request that the form sends will say why.
  async function refresh() {
    const prefix = input.value.trim();
    const page = await api.rules({ prefix, limit: 20 }, signal).catch(() => null);
    if (!page || prefix !== input.value.trim()) return null;
    fill(suggestions, page.rules.map((entry) => h("option", { value: entry.id }, entry.rule?.name)));
    const rule = page.rules.find((entry) => entry.id === prefix)?.rule;
    const needed = rule ? needs(rule) : [];
    if (needed.join() !== names.join() || !values.hasChildNodes()) fill(values, needed.map((name) => valueField(name, rule.vars?.[name]?.values)));
    names = needed;
    return rule;
  }

  function valueField(name, allowed) {
    const list = allowed && h("datalist", { id: uniqueID() }, allowed.map((value) => h("option", { value })));
    const control = codeInput({ value: given.get(name), required: required && !valueHint, list: list?.id, oninput: () => given.set(name, control.value.trim()) });
    return [field(`Value of ${name}`, control, valueHint), list];
  }

  refresh();
  return {
    element: h("div.fields", field(label, input, hint), suggestions, values),
    id: () => input.value.trim(),
    vars: () => Object.fromEntries(names.map((name) => [name, given.get(name)]).filter(([, value]) => value)),
    rule: refresh,
    choose(chosen) {
      input.value = chosen;
      return refresh();
    },
  };
}
