// The ledger's account of a counter, a page of ranges at a time.

import * as api from "../../api.js";
import { rangesChart, serialsIn, unheld } from "../../charts/ranges.js";
import { remember, to } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { count, dated, plural, span } from "../../lib/format.js";
import { afterTyping } from "../../lib/timing.js";
import { badge, fold, table } from "../../ui/blocks.js";
import { codeInput, field, wholeNumber } from "../../ui/field.js";
import { pager } from "../../ui/pager.js";
import { region } from "../../ui/region.js";
import { empty } from "../../ui/states.js";

const limit = 200;

const columns = [
  { label: "Serials", cell: (s) => span(s.first, s.last) },
  { label: "Holder", cell: (s) => (unheld[s.state] ? badge(unheld[s.state].tone, unheld[s.state].label) : holderOf(s)) },
  { label: "Size", kind: "number", cell: (s) => count(s.last - s.first + 1) },
  { label: "When", kind: "number", cell: (s) => s.time && dated(s.time) },
];

const holderOf = ({ holder, open }) => [h("code", holder), open && [" ", badge("warn", "Not known to be used")]];

export function claimsRegion(key, query, signal) {
  const pages = pager(wholeNumber(query.after ?? ""), () => {
    remember(to.counter(key, { after: pages.after }));
    ranges.reload();
  });

  function jump() {
    const serial = wholeNumber(from.value || "1");
    from.ariaInvalid = serial === null ? "true" : null;
    if (serial !== null) pages.restart(Math.max(serial - 1, 0));
  }

  function render({ spans, next, highest }) {
    jumper.hidden &&= !next && !pages.after;
    if (spans.length === 0) return [empty("No ranges on record", "The ledger holds no claim on these serials."), pages.after > 0 && pages.render("")];
    return h("div.stack", rangesChart(spans), spans.some((s) => s.open) && openLegend(), fold("Show as a table", table(columns, spans)), pages.render(summary(spans, next && highest), next));
  }

  const from = codeInput({ inputmode: "numeric", placeholder: "1", oninput: afterTyping(signal, jump) });
  const jumper = h("div.fields", { hidden: true }, field("Start at serial", from));
  const ranges = region({ signal, render, load: (ended) => api.claims({ key, after: pages.after, limit }, ended) });
  return h("div.stack", jumper, ranges);
}

const openLegend = () => h("p.muted.small", "A pale range is not known to be used. Its holder still runs or was killed, so part of it may never be issued.");

function summary(spans, highest) {
  const { claimed = [], closed, dropped, handed_back: handedBack, never_leased: gaps } = Object.groupBy(spans, (s) => s.state);
  const holders = new Set(claimed.map((s) => s.holder)).size;
  const serials = (some) => plural(serialsIn(some), "serial");
  const open = claimed.filter((s) => s.open);
  const rest = [
    open.length > 0 && `${serials(open)} not known to be used`,
    dropped && `${serials(dropped)} dropped`,
    closed && `${serials(closed)} closed`,
    handedBack && `${serials(handedBack)} handed back`,
    gaps && `${plural(gaps.length, "gap")} of ${serials(gaps)}`,
  ].filter(Boolean);
  const last = rest.pop() ?? "no gap between them";
  const all = [`${plural(claimed.length, "claim")} by ${plural(holders, "holder")}`, ...rest, `and ${last}`];
  return `Serials ${span(spans[0].first, spans.at(-1).last)}${highest ? ` of ${count(highest)}` : ""}: ${all.join(", ")}.`;
}
