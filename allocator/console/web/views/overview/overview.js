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
    const began = Date.now();
    lastFindings = await api.findings(signal).catch((problem) => problem);
    isDoctorSlow = Date.now() - began > waitForDoctor;
    if (lastFindings instanceof Error) throw lastFindings;
    return lastFindings;
  });

  // A doctor that is slow or fails must not hide a stopped counter. A slow one is left to its own card, which asks less often.
  async function both() {
    if (isDoctorSlow) return { ...(await overview()), findings: lastFindings };
    const inTime = Promise.race([findings().catch((problem) => problem), pause(waitForDoctor).then(() => lastFindings)]);
    return { ...(await overview()), findings: await inTime };
  }

  // A large store takes seconds to read, so someone who comes back sees the last reading meanwhile.
  const kept = (keepAs, load, render) => region({ signal, keepAs, load, render });

  // The diagnosis reads every counter, so it waits for a stop. If that cannot be known, the card below says why.
  async function diagnose(ended) {
    const brief = await api.stop(ended).catch(() => null);
    return brief?.stopped || hasStoppedCounter || query.recover ? api.recovery(ended) : null;
  }

  const stop = region({ signal, load: diagnose, render: stopCard });
  stop.classList.add("optional");
  return [
    heading({ title: "Overview" }),
    stop,
    card("Needs attention", null, kept("attention", both, attention)),
    h("div.columns",
      card("Use of capacity", "Each rule's fullest current counter", kept("usage", overview, usage)),
      h("div.stack",
        card("This server", null, ratePanel(signal)),
        card("Set-up", h("span", "From ", h("code", "seqlease doctor")), kept("checks", findings, checks)))),
  ];
}

// Two cards that ask at once share one request.
function shared(load) {
  let pending = null;
  return () => (pending ??= load().finally(() => (pending = null)));
}
