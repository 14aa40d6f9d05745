// A picture of a counter's serials: one lane for each holder, and one for each kind of gap.

import { h, svg } from "../lib/dom.js";
import { count, span } from "../lib/format.js";

const colours = 3; // all cool, so that no holder looks like a gap
const mostHolders = 12;

/** The states of serials that nobody holds. */
export const unheld = {
  closed: { label: "Closed", tone: "plain" },
  handed_back: { label: "Handed back", tone: "warn" },
  dropped: { label: "Dropped", tone: "warn" },
  never_leased: { label: "Never leased", tone: "bad" },
};

/** Spans are {first, last, state, holder, open}, rising and with no holes. */
export function rangesChart(spans) {
  const from = spans[0].first;
  const size = spans.at(-1).last - from + 1;
  const bar = (s) => {
    const width = Math.max((100 * (s.last - s.first + 1)) / size, 0.4); // one serial in a million still shows
    const x = Math.min((100 * (s.first - from)) / size, 100 - width);
    return svg("rect", { x: `${x}%`, width: `${width}%`, height: "100%", rx: 2, class: s.open && "open" }, svg("title", span(s.first, s.last)));
  };
  const lane = ({ name, tone, spans }) => [
    name,
    svg(`svg.${tone}`, { role: "img", "aria-label": `${name.textContent}: ${count(serialsIn(spans))} serials` }, spans.map(bar)),
  ];
  return h("figure.lanes", lanesOf(spans).map(lane), h("div.axis", h("span", count(from)), h("span", count(from + size - 1))));
}

export const serialsIn = (spans) => spans.reduce((sum, s) => sum + s.last - s.first + 1, 0);

function lanesOf(spans) {
  const holders = [...Map.groupBy(spans.filter((s) => s.state === "claimed"), (s) => s.holder)];
  const others = holders.slice(mostHolders);
  return [
    ...holders.slice(0, mostHolders).map(([holder, spans], i) => ({ name: h("code", holder), tone: `series-${(i % colours) + 1}`, spans })),
    { name: h("span", `${count(others.length)} more holders`), tone: "series-1", spans: others.flatMap(([, spans]) => spans) },
    ...Object.entries(unheld).map(([state, { label, tone }]) => ({ name: h("span", label), tone, spans: spans.filter((s) => s.state === state) })),
  ].filter((lane) => lane.spans.length > 0);
}
