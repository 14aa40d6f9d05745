// One counter: its state, its ranges and its events.

import * as api from "../../api.js";
import { to } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { count, momentAndDistance } from "../../lib/format.js";
import { access } from "../../session.js";
import { card, facts, figures, heading, notice, ruleLink } from "../../ui/blocks.js";
import { region } from "../../ui/region.js";
import { empty } from "../../ui/states.js";
import { askToAdvance } from "./advance.js";
import { claimsRegion } from "./claims.js";
import { eventsRegion } from "./events.js";
import { stateBadge, stateOf, troubleWith, useMeter } from "./state.js";

export function counterView({ name: key, query, signal }) {
  const leases = h("div.stack",
    access.ledger && card("Ranges by holder", "From the ledger", claimsRegion(key, query, signal)),
    card("Events", "On this server, newest first", eventsRegion(key, signal)));

  async function load(ended) {
    const counter = await api.counter(key, ended).catch(unlessUnknown);
    const entry = counter?.ordered && (await api.entry(counter.rule, ended));
    return counter && { ...counter, gapless: Boolean(entry?.rule?.gapless) };
  }

  // A gapless rule takes no leases, and its numbers would show there as closed.
  function render(counter) {
    leases.hidden = Boolean(counter?.gapless);
    return describe(counter);
  }

  const advance = access.edits_on && h("button", { onclick: () => askToAdvance(key) }, "Advance…");
  return [
    heading({ title: h("code", key), back: { href: to.counters(), label: "Counters" }, actions: advance }),
    h("section.card", { "aria-label": "State" }, region({ signal, load, render })),
    leases,
  ];
}

function unlessUnknown(problem) {
  if (problem.code !== "unknown_counter") throw problem;
  return null;
}

function describe(counter) {
  if (!counter) return empty("Redis has no such counter", "No number has been drawn from it, or it has expired or been lost. Check the key, with its prefix.");
  const known = counter.state !== "broken";
  const bounded = counter.used !== undefined;
  const at = (time) => time && momentAndDistance(time);
  return h("div.stack",
    counter.state !== "ok" && notice(stateOf(counter).tone, null, h("p", troubleWith(counter))),
    figures([
      ["State", stateBadge(counter)],
      ["Stands at", known && count(counter.value)],
      ["Serials left", bounded && count(counter.left)],
      ["Limit", counter.limit > 0 && count(counter.limit)],
    ]),
    useMeter(counter),
    facts([
      ["Rule", counter.rule && ruleLink(counter.rule)],
      ["Runs out", at(counter.runs_out_at)],
      [counter.ended ? "Ended" : "Resets", at(counter.reset_at)],
      ["Highest leased", counter.top > counter.value && count(counter.top)],
      ["Kept in Redis", known && !counter.gapless && (counter.expire_at ? ["until ", at(counter.expire_at)] : "for ever")],
    ]),
    counter.gapless && h("p.muted", "Its rule leaves no gaps, so it is kept in the ledger, and an advance would make one. ",
      h("a", { href: to.audit({ rule: counter.rule }) }, "The audit"), " accounts for its numbers."));
}
