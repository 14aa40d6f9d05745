// A search box over a paged table. The server filters and pages, so the size of the store does not matter.

import { remember } from "../lib/address.js";
import { h } from "../lib/dom.js";
import { count, plural } from "../lib/format.js";
import { afterTyping } from "../lib/timing.js";
import { table } from "./blocks.js";
import { codeInput, field } from "./field.js";
import { pager } from "./pager.js";
import { region } from "./region.js";
import { empty } from "./states.js";

const limit = 50;

/** fetchPage(query, signal) resolves to {rows, total, next}. none is what an empty store shows. */
export function listing({ query, signal, address, noun, label, placeholder, fetchPage, columns, none }) {
  let search = query.search ?? query.prefix ?? "";
  const pages = pager(query.after, async () => {
    remember(address({ search, after: pages.after }));
    await results.reload();
    if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
  });

  function typed() {
    search = input.value.trim();
    pages.restart();
  }

  function render({ rows, total, total_capped: capped, next }) {
    const matches = `${capped ? "at least " : ""}${plural(total, noun)}${search && " found"}`;
    if (announced.textContent !== matches) announced.textContent = matches;
    if (total === 0) return search ? empty(`No ${noun} matches “${search}”`, "Try fewer characters.") : none;
    return [table(columns, rows), pages.render(rows.length < total ? `${count(rows.length)} of ${matches}` : matches, next)];
  }

  const input = codeInput({ type: "search", value: search, placeholder, oninput: afterTyping(signal, typed) });
  const announced = h("p.unseen", { role: "status" });
  const results = region({ signal, render, load: (ended) => fetchPage({ search, after: pages.after, limit }, ended) });
  const element = h("section.card.stack", h("search", field(label, input), announced), results);
  return element;
}
