// The fields of a rule.

import { fill, h } from "../../lib/dom.js";
import { fold } from "../../ui/blocks.js";
import { codeInput, field, wholeNumber } from "../../ui/field.js";
import { shown } from "./changes.js";
import { groups } from "./settings.js";
import { lacksFiscalYear, valueAt, variablesOf, withLimitsRenamed, withoutStrayLimits, withValue } from "./spec.js";
import { tokenPalette } from "./tokens.js";

/**
 * Returns the elements basics and options. Each keystroke calls changed with the whole rule.
 * A setting that the user has not touched keeps its exact value, even one that the form does not know.
 */
export function ruleForm(spec, { readOnly, changed }) {
  const limits = h("div.fields");
  const digests = new Map(groups.map((group) => [group, h("span")]));
  let limited = null;

  function set(path, value) {
    spec = withLimitsRenamed(spec, withValue(spec, path, value));
    if (lacksFiscalYear(spec)) folds[0].open = true; // the dates, where the month is chosen
    showLimits();
    showDigests();
    changed(withoutStrayLimits(spec));
  }

  function settingField(setting) {
    const hint = [setting.hint, " ", h("code.setting", setting.path)]; // messages and docs call it by that name
    const element = field(setting.label, control(setting, valueAt(spec, setting.path), (value) => set(setting.path, value)), hint);
    element.classList.toggle("wide", setting.kind === "check" || setting.kind === "list");
    return element;
  }

  function showLimits() {
    const names = variablesOf(spec);
    if (limited === names.join()) return;
    limited = names.join();
    fill(limits, names.map((name) => limitFields(name, () => spec.vars, (vars) => set("vars", vars))));
  }

  // A closed group says which of its settings are in use, so that none is hidden.
  function showDigests() {
    for (const [group, digest] of digests) {
      const set = group.settings.filter(({ path }) => valueAt(spec, path) !== undefined).map((setting) => inBrief(setting, valueAt(spec, setting.path)));
      const limitedNames = group.hasLimits ? Object.keys(withoutStrayLimits(spec).vars ?? {}).map((name) => `${name} is limited`) : [];
      fill(digest, [...set, ...limitedNames].map((entry, i) => [i > 0 && " · ", entry]));
    }
  }

  function groupFold(group) {
    return fold([h("h3", group.title), " ", digests.get(group)], h("div.stack.tight", h("div.fields", group.settings.map(settingField)), group.hasLimits && limits));
  }

  const name = h("input", { type: "text", value: spec.name, autocomplete: "off", oninput: () => set("name", name.value) });
  const pattern = patternInput(spec.pattern, (text) => set("pattern", text));
  const folds = groups.map(groupFold);
  showLimits();
  showDigests();
  return {
    basics: h("fieldset.stack.tight", { disabled: readOnly },
      field("Name", name, !readOnly && "Optional. It is only shown to people."),
      field("Pattern", pattern, !readOnly && "Text is printed as it is. Parts in braces are filled in."),
      !readOnly && tokenPalette(pattern)),
    options: h("fieldset.groups", { disabled: readOnly }, folds),
  };
}

const inBrief = (setting, value) => (setting.kind === "check" ? setting.label : [setting.label, ": ", shown(setting, value)]);

// A pattern is one line, but only a textarea can wrap it on a phone.
function patternInput(text, set) {
  const area = h("textarea.code.large", { rows: 2, required: true, autocapitalize: "off", autocorrect: "off", spellcheck: "false" }, text);
  area.addEventListener("keydown", (event) => event.key === "Enter" && !event.isComposing && event.preventDefault());
  area.addEventListener("input", () => {
    if (area.value.includes("\n")) area.value = area.value.replaceAll("\n", "");
    set(area.value);
  });
  return area;
}

function control({ kind, options }, value, set) {
  const on = (element, read) => (element.addEventListener("input", () => set(read(element))), element);
  switch (kind) {
    case "check":
      return on(h("input", { type: "checkbox", checked: value }), (box) => box.checked);
    case "choice":
      return on(h("select", options.map(([option, label]) => h("option", { selected: option === value }, label))), (select) => options[select.selectedIndex][0]);
    case "whole":
      return on(codeInput({ value, inputmode: "numeric" }), (input) => wholeNumber(input.value) ?? input.value.trim());
    case "list":
      return on(codeInput({ value: value?.join(", ") }), (input) => input.value.split(/[\s,]+/).filter(Boolean));
    default:
      return on(codeInput({ value }), (input) => input.value.trim());
  }
}

function limitFields(name, current, set) {
  const limit = () => new Map(Object.entries(current() ?? {})).get(name) ?? {};
  const change = (part, value) => {
    const all = { ...current(), [name]: withValue(limit(), part, value) };
    set(Object.fromEntries(Object.entries(all).filter(([, kept]) => Object.keys(kept).length > 0)));
  };
  const values = h("textarea.code", { rows: 2, spellcheck: "false" }, limit().values?.join("\n"));
  values.addEventListener("input", () => change("values", values.value.split("\n").map((line) => line.trim()).filter(Boolean)));
  const form = codeInput({ value: limit().form, oninput: () => change("form", form.value) });
  return [
    field(`Allowed values of ${name}`, values, "One a line. If empty, any."),
    field(`Or the form of ${name}`, form, "A regular expression, such as [A-Z]{2}."),
  ];
}
