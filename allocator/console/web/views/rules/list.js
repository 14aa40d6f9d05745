// The list of rules.

import * as api from "../../api.js";
import { to } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { aboutRule, plural } from "../../lib/format.js";
import { badge, heading, pattern, ruleLink } from "../../ui/blocks.js";
import { listing } from "../../ui/listing.js";
import { empty } from "../../ui/states.js";
import { whyNoIssue } from "./preview.js";

const columns = [
  { label: "Rule", cell: ({ id, rule }) => [ruleLink(id), rule?.name && h("span.under", h("bdi", rule.name))] },
  { label: "Pattern", cell: ({ rule, error }) => (rule ? pattern(rule.pattern) : h("span.muted.small", aboutRule(error))) },
  { label: "State", kind: "brief", cell: health },
  { label: "Kept in", kind: "brief", cell: ({ source }) => (source === "file" ? "Config file" : "Redis") },
];

function health(entry) {
  const { error, warnings } = entry;
  if (error) return badge("bad", "Broken");
  if (whyNoIssue(entry)) return badge("bad", "Cannot issue");
  return warnings?.length ? badge("warn", plural(warnings.length, "warning")) : badge("plain", "Valid");
}

export const rulesView = ({ query, signal }) => [
  heading({
    title: "Rules",
    about: "A rule says what a number looks like and when its serial starts again.",
    actions: h("a.button.primary", { href: to.newRule() }, "New rule"),
  }),
  listing({
    query, signal, columns,
    address: to.rules,
    noun: "rule",
    label: "Search by id or name",
    placeholder: "Any part of it, such as invoice",
    fetchPage: async (page, ended) => {
      const { rules, ...rest } = await api.rules(page, ended);
      return { rows: rules, ...rest };
    },
    none: empty("No rules yet", "Pick a recipe, such as an order or an invoice number, and make it your own.", h("a.button", { href: to.newRule() }, "Start from a recipe")),
  }),
];
