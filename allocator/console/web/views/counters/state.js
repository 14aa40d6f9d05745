// The words and colours for a counter's state.

import { meter } from "../../charts/meter.js";
import { count, fromNow, sentence } from "../../lib/format.js";
import { badge } from "../../ui/blocks.js";

const states = {
  ok: { label: "Running", tone: "good" },
  filling: { label: "Filling up", tone: "warn" },
  running_out: { label: "Running out", tone: "warn" },
  in_doubt: { label: "In doubt", tone: "warn" },
  full: { label: "Full", tone: "bad" },
  stopped: { label: "Stopped", tone: "bad" },
  broken: { label: "Broken", tone: "bad" },
};

export function stateOf(counter) {
  if (counter.ended && ["ok", "full"].includes(counter.state)) return { label: "Ended", tone: "plain" };
  return states[counter.state] ?? { label: counter.state, tone: "warn" };
}

/** Says what is wrong with a counter, and what follows from it. */
export function troubleWith(counter) {
  const left = `${count(counter.left)} of ${count(counter.capacity)} serials are left.`;
  switch (counter.state) {
    case "filling":
      return counter.reset_at ? `${left} It resets ${fromNow(counter.reset_at)}.` : `${left} It never resets.`;
    case "running_out":
      return `${left} At its pace so far it is full ${fromNow(counter.runs_out_at)}, before its reset ${fromNow(counter.reset_at)}.`;
    case "full":
      if (counter.ended) return `Its period ended ${fromNow(counter.reset_at)}, with no serial left. Only a draw dated in that period fails.`;
      return `No serial is left. Draws fail ${counter.reset_at ? `until it resets ${fromNow(counter.reset_at)}` : "until the rule allows more"}.`;
    case "in_doubt":
      return `Redis may have lost part of it: ${counter.detail}. Its next lease will deal with that.`;
    case "stopped":
      return `Redis may have lost part of it: ${counter.detail}. It gives no lease until you recover from the overview, or advance it.`;
    default:
      return sentence(counter.detail);
  }
}

export function stateBadge(counter) {
  const { tone, label } = stateOf(counter);
  return badge(tone, label);
}

export function useMeter(counter) {
  const { tone } = stateOf(counter);
  return counter.used !== undefined && meter(counter.used, tone === "good" ? "info" : tone);
}
