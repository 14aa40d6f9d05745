// Shows what a rule would print as it is typed. It uses no number.

import * as api from "../../api.js";
import { fill, h } from "../../lib/dom.js";
import { aboutRule, count, momentAndDistance, sentence } from "../../lib/format.js";
import { Problem } from "../../lib/request.js";
import { afterTyping } from "../../lib/timing.js";
import { access } from "../../session.js";
import { card, counterLink, facts, notice, ruleLink } from "../../ui/blocks.js";
import { codeInput, field } from "../../ui/field.js";
import { region } from "../../ui/region.js";
import { lacksFiscalYear, mistyped, variablesOf } from "./spec.js";

const mistakes = ["invalid_rule", "invalid_request", "invalid_variable", "invalid_time", "too_large"];

/** current returns {id, rule, base}. The element's method changed asks for a new preview. */
export function previewCard(current, signal) {
  const variables = new Map(); // inputs by name, which keep their text while the pattern is retyped
  const trial = h("div.fields");
  const date = h("input", { type: "date" });
  const dateField = field("Try another date", date);
  let names = null;

  function showTrialFields() {
    const latest = variablesOf(current().rule);
    if (names?.join() === latest.join()) return;
    names = latest;
    for (const name of names) if (!variables.has(name)) variables.set(name, codeInput());
    fill(trial, names.map((name) => field(`Try a value of ${name}`, variables.get(name))), dateField);
  }

  async function load(ended) {
    const { id, rule, base } = current();
    showTrialFields();
    if (!rule.pattern) return null;
    const vars = Object.fromEntries(names.map((name) => [name, variables.get(name).value.trim()]).filter(([, value]) => value));
    try {
      requireComplete(rule);
      const previewAt = (at) => api.preview({ id: id || undefined, rule, vars, at }, ended);
      const preview = await previewAt(date.value || undefined);
      const [standing, newYear, taken] = await Promise.all([
        preview.key && standingOf(preview.key, ended),
        (showsYear(rule) || preview.reset === "year") && aroundNewYear(date.valueAsDate ?? new Date(), previewAt),
        !base && id && api.entry(id, ended),
      ]);
      return { ...preview, cannot_issue: whyNoIssue({ ...preview, rule }), standing, newYear, taken };
    } catch (problem) {
      if (mistakes.includes(problem.code)) return problem;
      throw problem;
    }
  }

  function render(preview) {
    if (!preview) return h("p.specimen.absent", "Type a pattern to see its first number.");
    if (preview instanceof Problem) return notice("bad", "This prints no number yet", h("p", aboutRule(preview.message)));
    for (const [name, value] of Object.entries(preview.vars ?? {})) variables.get(name)?.setAttribute("placeholder", value);
    return describe(preview, current().base);
  }

  const result = region({ signal, load, render });
  const changed = afterTyping(signal, result.reload);
  result.ariaLive = "polite";
  trial.addEventListener("input", changed);
  return Object.assign(card("Preview", "Uses no number", h("div.stack", result, trial)), { changed });
}

export function requireComplete(rule) {
  const setting = mistyped(rule);
  if (setting) throw new Problem("invalid_rule", `“${setting.label}” must be a whole number`);
  if (lacksFiscalYear(rule)) throw new Problem("invalid_rule", "choose a month in “Fiscal year starts in”, under “Dates and resets”");
}

export function whyNoIssue({ cannot_issue: reason, rule }) {
  return reason ?? (rule.gapless && !access.sql_ledger && "a rule that leaves no gaps needs a SQL ledger, and this server has none");
}

const showsYear = ({ pattern }) => /\{(date:[^}]*y|fy|isoyear)/i.test(pattern);

// A calendar year and a fiscal one look alike until New Year. The rows are an aid, so a date that the rule refuses has none.
async function aroundNewYear(date, previewAt) {
  const year = date.getUTCFullYear();
  const [before, after] = await Promise.all([`${year}-12-31`, `${year + 1}-01-01`].map((at) => previewAt(at).catch(() => null)));
  return before?.sample && after?.sample && [
    [`On 31 Dec ${year}`, h("code", before.sample)],
    [`On 1 Jan ${year + 1}`, [h("code", after.sample), " ", h("span.under", before.key === after.key ? "The serial goes on" : "The serial starts again")]],
  ];
}

// The sample is always a period's first number, so only the counter tells whether an edit starts the series again.
function standingOf(key, signal) {
  return api.counter(key, signal).then(
    ({ state, value }) => state !== "broken" && `${count(value)}, so new serials come after that`,
    (problem) => problem.code === "unknown_counter" && "nothing yet, so the series starts afresh");
}

function describe({ sample, key, standing, newYear, taken, capacity, reset, next_reset: nextReset, cannot_issue: cannotIssue, warnings, clashes }, base) {
  const period = reset === "never" ? "in all" : reset === "hour" ? "an hour" : `a ${reset}`;
  return h("div.stack.tight",
    sample ? h("p.specimen", h("bdi", sample)) : h("p.specimen.absent", "A token that only reads is shown no scrambled number."),
    cannotIssue && notice("bad", "This rule cannot issue", h("p", aboutRule(cannotIssue))),
    taken && notice("bad", "That id is taken", h("p", "Choose another, or open ", ruleLink(taken.id), ".")),
    // A rule from the file is not about to be saved, so what a save would meet is beside the point.
    base?.source !== "file" && !taken && clashes.map((clash) => notice("bad", clash.rule ? "Clash: numbers could repeat" : "This cannot be saved now", h("p", aboutRule(clash.detail)))),
    warnings.filter((warning) => !cannotIssue || !warning.includes("cannot issue")).map((warning) => notice("warn", "Warning", h("p", sentence(warning)))),
    key && facts([
      ["Counter", base ? counterLink(key) : h("code", key)],
      ["Stands at", standing],
      ["Capacity", `${count(capacity)} ${period}`],
      ["Next reset", nextReset ? momentAndDistance(nextReset) : "never"],
      ...(newYear || []),
    ]));
}
