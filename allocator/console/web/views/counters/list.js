// The list of counters.

import * as api from "../../api.js";
import { to } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { count } from "../../lib/format.js";
import { counterLink, heading, ruleLink } from "../../ui/blocks.js";
import { listing } from "../../ui/listing.js";
import { empty } from "../../ui/states.js";
import { stateBadge, useMeter } from "./state.js";

const columns = [
  { label: "Counter", cell: (c) => counterLink(c.key) },
  { label: "Rule", cell: (c) => c.rule && ruleLink(c.rule) },
  { label: "State", kind: "brief", cell: stateBadge },
  { label: "Stands at", kind: "number", cell: (c) => c.state !== "broken" && count(c.value) },
  { label: "Used", kind: "gauge", cell: useMeter },
];

export const countersView = ({ query, signal }) => [
  heading({ title: "Counters", about: "A counter holds the last serial leased for one series, such as today's orders." }),
  listing({
    query, signal, columns,
    address: to.counters,
    noun: "counter",
    label: "Search by key or rule",
    placeholder: "Any part, such as a tenant",
    fetchPage: async (page, ended) => {
      const { counters, ...rest } = await api.counters(page, ended);
      return { rows: counters, ...rest };
    },
    none: empty("No counter is on record", "A counter appears when its first number is drawn.", h("a.button", { href: to.lookup() }, "Draw a number")),
  }),
];
