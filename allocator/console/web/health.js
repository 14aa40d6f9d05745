// Watches the server and its Redis, and says on every view when one is away or numbering has stopped.

import * as api from "./api.js";
import { to } from "./lib/address.js";
import { fill, h } from "./lib/dom.js";
import { every } from "./lib/timing.js";
import { access, refreshAccess } from "./session.js";
import { refreshRegions } from "./ui/region.js";

const alarms = {
  server: () => ["The server is away.", "What you see may be out of date. The console keeps trying."],
  redis: () => [access.ledger ? "Redis or the ledger is away." : "Redis is away.", "Services issue the numbers that they hold in memory, and may then fail. The console keeps trying."],
  stop: () => ["Numbering has stopped.", h("a", { href: to.overview() }, "See what happened, and recover")],
};

let shown = null;

export async function watchHealth() {
  await check();
  every(3000, null, check);
}

async function check() {
  const alarm = await findAlarm();
  if (alarm === shown) return; // or a screen reader would say it again
  shown = alarm;
  const [title, advice] = alarms[alarm]?.() ?? [];
  fill(document.getElementById("outage"), alarm && h("p.outage-inner", h("strong", title), " ", advice));
  refreshRegions();
}

async function findAlarm() {
  try {
    await refreshAccess();
  } catch {
    return "server";
  }
  try {
    // /readyz would not do: it stays ready while there is stock.
    return access.read && (await api.stop()).stopped ? "stop" : null;
  } catch (problem) {
    return { away: "server", unavailable: "redis" }[problem.code] ?? null;
  }
}
