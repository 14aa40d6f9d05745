// A stop, told to someone who has just been woken, and the dialog that ends it.

import * as api from "../../api.js";
import { to } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { count, momentAndDistance, plural, sentence } from "../../lib/format.js";
import { Problem } from "../../lib/request.js";
import { access, asAdmin } from "../../session.js";
import { card, counterLink, facts, fold, table } from "../../ui/blocks.js";
import { confirmThen } from "../../ui/dialog.js";
import { codeInput, field, readText, requireWhole } from "../../ui/field.js";
import { commit } from "../../ui/receipts.js";

const columns = [
  { label: "Counter", cell: (c) => counterLink(c.key) },
  { label: "Cause", cell: (c) => c.detail && sentence(c.detail) },
  { label: "Highest known", kind: "number", cell: (c) => count(Math.max(c.top ?? 0, c.value)) },
];

const points = (sentences) => sentences?.length > 0 && h("ul.points", sentences.map((text) => h("li", sentence(text))));

/** Shows the server's diagnosis, if there is one. */
export function stopCard(diagnosis) {
  if (!diagnosis) return null;
  if (!diagnosis.stopped) return afterRecovery(diagnosis);
  const { server, summary, since, known, choosing, counters, counters_total: total } = diagnosis;
  return h("section.card.stop.stack.tight",
    h("h2", "Stopped, so that no number repeats"),
    facts([
      ["What happened", sentence(summary)],
      ["Since", since ? momentAndDistance(since) : "Not known"],
      ["What is known", points(known)],
      ["How to choose the skip", points(choosing)],
      identity(server),
    ]),
    total > 0 && fold(total > counters.length ? `${count(counters.length)} of ${count(total)} stopped counters` : plural(total, "stopped counter"), table(columns, counters)),
    wayOut(diagnosis));
}

// A region is drawn again only when its words change, and the button must follow the identity.
const identity = (server) => ["Redis's identity", h("code", server)];

function afterRecovery(diagnosis) {
  return card("Nothing is stopped", null, h("div.stack.tight",
    h("p.muted", "After a recovery, new counters pass over its skip too. To end that, recover again with a skip of 0, and complete records or your word on future dates."),
    facts([identity(diagnosis.server)]),
    access.edits_on && h("div.row", h("button", { onclick: () => askToRecover(diagnosis) }, "Recover again…"))));
}

// The server gives no command if a recovery cannot help, and an advance if only counters too narrow for the skip are left.
function wayOut(diagnosis) {
  if (!diagnosis.command) return null;
  if (!access.edits_on) return h("p", "This server has no admin token, so run this in a terminal: ", h("code", diagnosis.command));
  if (diagnosis.command.startsWith("seqlease counters advance")) return h("p", "Open each stopped counter, and press “Advance…”.");
  return h("div.row", h("button.primary", { onclick: () => askToRecover(diagnosis) }, "Recover…"));
}

// The identity is that of the diagnosis which the user read, so a second failover meanwhile is refused.
function askToRecover({ server, choosing }) {
  const skip = codeInput({ inputmode: "numeric", required: true, autofocus: true });
  const records = h("input", { type: "file" });
  const [complete, noFutureDates] = [h("input", { type: "checkbox" }), h("input", { type: "checkbox" })];

  async function run(dialog) {
    const request = { server, skip: requireWhole(skip), records: await readText(records), complete: complete.checked, no_future_dates: noFutureDates.checked };
    const send = async () => outcome(request, await api.recover(request).catch(explainStale));
    return asAdmin(() => commit({ what: `Recover with a skip of ${count(request.skip)}`, send }, dialog));
  }

  return confirmThen({
    title: "Recover",
    content: [
      h("p.muted", "Each stopped counter jumps ahead by the skip, and then goes on. Too large a skip leaves a gap. Too small a skip repeats numbers."),
      field("Serials to skip", skip),
      choosing.length > 0 && fold("How to choose it", points(choosing)),
      fold("I have records of the numbers used", h("div.stack.tight",
        field("File of records", records, "Printed numbers, or keys with their highest serials. Counters then skip from there."),
        field("The records name every counter", complete, "A counter that they leave out then starts at its first serial."))),
      field("No number was drawn for a future date", noFutureDates, "Periods that have not begun then start at their first serial."),
      field("No earlier Redis primary still takes writes", h("input", { type: "checkbox", required: true }), "If one does, both issue the same numbers."),
    ],
    action: "Skip and go on",
    danger: true,
    run,
  });
}

function explainStale(problem) {
  if (problem.code !== "stale_recovery") throw problem;
  throw new Problem(problem.code, "Redis changed again, or someone else recovered first. Close this and read the overview afresh");
}

function outcome({ skip }, { recovered, notes, left_stopped: left }) {
  return {
    ...(left.length > 0 ? { tone: "warn", title: "Recovered in part" } : { title: "Recovered" }),
    text: [`${plural(recovered, "counter")} can go on, after a skip of ${count(skip)}`, ...left, ...notes],
    link: notes.length > 0 && { label: "End the skip for new counters", href: to.overview({ recover: "again" }) },
  };
}
