// A number's rule, parts and lease.

import { h } from "../../lib/dom.js";
import { count, moment, sentence, span } from "../../lib/format.js";
import { counterLink, facts, notice, pattern, ruleLink } from "../../ui/blocks.js";

const statuses = {
  leased: ["good", "Leased"],
  issued: ["good", "Issued"],
  void: ["warn", "Void"],
  other_rule: ["warn", "Its serial went to another rule"],
  passed: ["info", "The counter has passed it"],
  handed_back: ["warn", "Handed back unused"],
  dropped: ["warn", "Dropped unused"],
  never_leased: ["bad", "Never leased"],
  unknown: ["plain", "Not known"],
};

export function explanation({ number, rule, pattern: text, earlier_version: earlier, other_rules: others, parts, key, counter, status, detail, lease, issue, void: voided }) {
  const [tone, verdict] = status === "leased" && lease?.open ? ["info", "Leased, and not known to be used"] : statuses[status] ?? statuses.unknown;
  const section = (title, rows) => h("div.stack.tight", h("h2", title), facts(rows));
  return h("div.stack",
    h("p.specimen", h("bdi", number)),
    notice(tone, verdict, h("p", sentence(detail))),
    h("div.sections",
      section("Rule and parts", [
        ["Rule", [ruleLink(rule), earlier && h("span.muted", " (an earlier version)")]],
        ["Pattern", pattern(text)],
        ["Also fits", others?.map((id, i) => [i > 0 && ", ", ruleLink(id)])],
        [showsDay(text) ? "Date" : "Earliest date", parts.date],
        ...Object.entries(parts.vars ?? {}).map(([name, value]) => [name, h("code", h("bdi", value))]),
        ["Serial", parts.serial && count(parts.serial)],
        ["Random digits", parts.random],
      ]),
      key && section(lease ? "Counter and lease" : "Counter", [
        ["Counter", counterLink(key)],
        ["Stands at", counter && count(counter.value)],
        ["Range", lease?.first && span(lease.first, lease.last)],
        ["Holder", lease && h("code", lease.holder)],
        ["Leased", lease && moment(lease.time)],
      ]),
      issue && section("Document", [["Ref", issue.ref && h("code", h("bdi", issue.ref))], ["Dated", issue.date], ["Issued", moment(issue.time)]]),
      voided && section("Void", [["Reason", h("bdi", voided.reason)], ["By", h("bdi", voided.who)], ["When", moment(voided.time)]])));
}

// A number that shows only its month or year is read as the first day of it.
const showsDay = (text) => /\{date:[^}]*d/i.test(text);
