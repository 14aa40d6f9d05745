// What this server has seen happen to a counter.

import * as api from "../../api.js";
import { h } from "../../lib/dom.js";
import { count, dated, plural, span } from "../../lib/format.js";
import { badge, table } from "../../ui/blocks.js";
import { region } from "../../ui/region.js";
import { empty } from "../../ui/states.js";

const limit = 50;

const kinds = {
  leased: ["info", "Leased"],
  handed_back: ["plain", "Handed back"],
  dropped: ["warn", "Dropped"],
  skipped: ["warn", "Skipped"],
  loss: ["bad", "Loss"],
};

const dropReasons = {
  batch: "Too few for a batch that came next",
  evicted: "A busier counter needed the memory",
  edited: "The rule was changed",
  abandoned: "The callers had given up",
  local: "A local handle did not use them in time",
  advanced: "The counter was advanced past them",
  closed: "They could not be handed back at shutdown",
};

const columns = [
  { label: "Event", kind: "brief", cell: (e) => badge(...(kinds[e.kind] ?? ["plain", e.kind])) },
  { label: "Serials", cell: (e) => e.last > 0 && span(e.first, e.last) },
  { label: "Detail", cell: detail },
  { label: "When", kind: "number", cell: (e) => dated(e.time) },
];

export const eventsRegion = (key, signal) => region({ signal, load: (ended) => api.events({ key, limit }, ended), render });

function render(events) {
  if (events.length === 0) return empty("No events on this server", "A server remembers only its own recent leases. Other processes may be using the counter.");
  return [table(columns, events), h("div.pager", h("p", events.length === limit ? `The latest ${limit} events` : plural(events.length, "event")))];
}

function detail(event) {
  if (event.loss) return describeLoss(event.loss);
  if (event.reason) return dropReasons[event.reason] ?? event.reason;
  return event.took_ms !== undefined && `Took ${event.took_ms.toFixed(1)} ms`;
}

export function describeLoss({ sign, counter, evidence, skipped, stopped }) {
  return [
    `A lease met a sign of loss: ${sign}.`,
    evidence > counter && `It stood at ${count(counter)}, though ${count(evidence)} had been leased.`,
    skipped > 0 && `It skipped ${plural(skipped, "serial")}.`,
    stopped ? "It was stopped." : evidence > counter && !skipped && "It went on above that.",
  ].filter(Boolean).join(" ");
}
