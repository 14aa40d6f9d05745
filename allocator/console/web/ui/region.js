// A part of a view that keeps itself current, and says so when it is not.

import { fill, h } from "../lib/dom.js";
import { ago } from "../lib/format.js";
import { Problem } from "../lib/request.js";
import { every } from "../lib/timing.js";
import { failed, skeleton } from "./states.js";

const leastRest = 4000;
const overdueAfter = 6000;

const regions = new Set();
const lastReadings = new Map();

/**
 * Shows render(await load(signal)), with a skeleton before and any problem instead, and loads again after a rest.
 * A form sets once, and then stays as it is after its first good load.
 * With a name in keepAs, the reading of the last visit stands in for the skeleton.
 * Returns the element, with a method reload for when the user asks for something else.
 */
export function region({ signal, load, render, once = false, rest = leastRest, keepAs }) {
  let reading = lastReadings.get(keepAs); // {data, at}, of what is shown
  let dueAt = reading?.at ?? 0;
  let loading = null;
  let withheld = null; // newer content, which would end the user's selection
  const warning = h("p.behind");
  const body = h("div.reading", reading ? render(reading.data) : skeleton());
  const element = h("div.region", warning, body);

  async function update(asked) {
    loading?.abort();
    loading = new AbortController();
    const [ended, began] = [AbortSignal.any([signal, loading.signal]), Date.now()];
    if (asked) element.ariaBusy = "true";
    const next = await read(load, render, ended, element.reload);
    if (ended.aborted) return;
    // A reading that is slow to make is made less often.
    dueAt = Date.now() + (next.inOutage ? leastRest : Math.max(rest, 3 * (Date.now() - began)));
    [loading, element.ariaBusy] = [null, null];
    const differs = next.content.textContent !== body.textContent;
    if (!asked && differs && holdsSelection(body)) withheld = next;
    else show(next, asked || differs);
    showAges();
  }

  function show(next, differs) {
    [reading, withheld] = [next.reading, null];
    if (differs) replaceKeepingPlace(body, next.content);
    if (keepAs && reading) lastReadings.set(keepAs, reading);
    if (once && reading) regions.delete(self);
  }

  const self = {
    refresh: () => update(false),
    tick() {
      if (withheld && !holdsSelection(body)) show(withheld, true);
      if (!loading && Date.now() >= dueAt) update(false);
    },
    /** Marks the region if it is out of date. Returns the time of its reading, if it has one. */
    mark() {
      const behind = reading && (withheld || Date.now() > dueAt + overdueAfter);
      const why = withheld ? "It waits while text in it is selected." : "A newer reading has not come yet.";
      fill(warning, behind && [h("strong", "Out of date."), ` Read ${ago(reading.at)}. ${why}`]);
      return reading?.at;
    },
  };

  regions.add(self);
  signal.addEventListener("abort", () => regions.delete(self));
  element.reload = () => update(true);
  element.reload();
  self.mark();
  return element;
}

/** Loads every region now, because something is known to have changed. */
export function refreshRegions() {
  for (const each of regions) each.refresh();
}

/** Starts the one clock by which all regions load and age. */
export function watchRegions() {
  const tick = () => {
    for (const each of regions) each.tick();
    showAges();
  };
  every(1000, null, tick);
  document.addEventListener("visibilitychange", tick);
}

function showAges() {
  const times = [...regions].map((each) => each.mark()).filter(Boolean);
  fill(document.getElementById("age"), times.length > 0 && `Read ${ago(Math.min(...times))}`);
}

async function read(load, render, ended, retry) {
  try {
    const data = await load(ended);
    // On a large store the server reuses a reading for a while, and gives its time.
    const at = data?.read_at ? Date.parse(data.read_at) : Date.now();
    return ended.aborted ? null : { reading: { data, at }, content: h("div", [render(data)]) };
  } catch (error) {
    if (!(error instanceof Problem)) reportError(error);
    return { content: h("div", failed(error, retry)), inOutage: error.passing };
  }
}

const holdsSelection = (element) => !getSelection().isCollapsed && element.contains(getSelection().anchorNode);

// Someone on the keyboard stays on the same control, and a fold stays open.
function replaceKeepingPlace(element, next) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  const wasOpen = [...element.querySelectorAll("details")].map((fold) => fold.open);
  next.querySelectorAll("details").forEach((fold, i) => (fold.open = wasOpen[i] ?? fold.open));
  element.replaceChildren(...next.childNodes);
  if (!focused) return;
  const same = [...element.querySelectorAll(focused.localName)].find((control) => control.textContent === focused.textContent);
  element.tabIndex = -1;
  (same ?? element).focus({ preventScroll: true });
}
