// The first page: what needs attention, then how full each rule is and how busy this server is.

import * as api from "../../api.js";
import { h } from "../../lib/dom.js";
import { pause } from "../../lib/timing.js";
import { card, heading } from "../../ui/blocks.js";
import { region } from "../../ui/region.js";
import { attention, checks } from "./attention.js";
import { ratePanel } from "./rate.js";
import { stopCard } from "./recover.js";
import { usage } from "./usage.js";

const waitForDoctor = 1500;
const day = 86_400_000;

export function overviewView({ query, signal }) {
  let lastFindings = null;
  let isDoctorSlow = false;
  let hasStoppedCounter = false;
  const overview = shared(async () => {
    const latest = await api.overview(signal);
    hasStoppedCounter = Boolean(latest.stop);
    return latest;
  });
  const findings = shared(async () => {
    const [began, isFirst] = [Date.now(), !lastFindings];
    lastFindings = await api.findings(signal).catch((problem) => problem);
    isDoctorSlow = Date.now() - began > waitForDoctor;
    if (isFirst && isDoctorSlow) troubles.reload();
    return lastFindings;
  });

  // Neither reading may hide what the other found. A slow doctor is left to its own card, which asks less often.
  async function both() {
    const inTime = isDoctorSlow || Promise.race([findings(), pause(waitForDoctor)]);
    const counters = await overview().catch((problem) => withoutCounters(problem, signal));
    await inTime;
    if (counters.unread && !Array.isArray(lastFindings)) throw counters.unread;
    return { ...counters, findings: lastFindings };
  }

  // The diagnosis reads every counter, so it waits for a stop. If that cannot be known, the card below says why.
  async function diagnose(ended) {
    const brief = await api.stop(ended).catch(() => null);
    return brief?.stopped || hasStoppedCounter || query.recover ? api.recovery(ended) : null;
  }

  // A large store takes seconds to read, so someone who comes back sees the last reading meanwhile.
  const kept = (keepAs, load, render) => region({ signal, keepAs, load, render });
  const stop = region({ signal, load: diagnose, render: stopCard });
  const troubles = kept("attention", both, attention);
  const checked = async () => (Array.isArray(await findings()) ? lastFindings : Promise.reject(lastFindings));
  stop.classList.add("optional");
  return [
    heading({ title: "Overview" }),
    stop,
    card("Needs attention", null, troubles),
    h("div.columns",
      card("Use of capacity", "Each rule's fullest current counter", kept("usage", overview, usage)),
      h("div.stack",
        card("This server", null, ratePanel(signal)),
        card("Set-up", h("span", "From ", h("code", "seqlease doctor")), kept("checks", checked, checks)))),
  ];
}

async function withoutCounters(unread, signal) {
  const losses = await api.events({ kind: "loss" }, signal).catch(() => []);
  return { unread, attention: [], attention_total: 0, broken_rules: [], losses: losses.filter(({ time }) => Date.now() - Date.parse(time) < day) };
}

// Two cards that ask at once share one request.
function shared(load) {
  let pending = null;
  return () => (pending ??= load().finally(() => (pending = null)));
}
