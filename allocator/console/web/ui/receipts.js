// Sends the requests that cannot be undone, and shows what came of each on every view until it is dismissed.
// A receipt is stored before its request leaves, so it outlives the dialog, the view and a reload.

import { fill, h } from "../lib/dom.js";
import { sentence } from "../lib/format.js";
import { Problem } from "../lib/request.js";
import { perTab } from "../lib/storage.js";
import { pause } from "../lib/timing.js";
import { notice } from "./blocks.js";
import { refreshRegions } from "./region.js";

const retryAfter = 2000;

// Each is {id, what, replay, sending} and later has one of done, refused and unanswered.
const stored = perTab("receipts");
const receipts = () => stored.get() ?? [];
const isKept = (id) => receipts().some((receipt) => receipt.id === id);

/**
 * what names the step. send(replay) resolves to its outcome, {title, number, text, link}, as plain data.
 * If replay is given, sending it twice has the effect of once, so it is sent until an answer comes.
 * A refusal is thrown while the dialog is open, and goes on the receipt once its signal has ended.
 * Resolves to whether the step is known to be done.
 */
export async function commit({ what, send, replay }, dialog) {
  const receipt = { id: randomID(), what, replay };
  keep([{ ...receipt, sending: true }, ...receipts()]);
  const result = await attempt(receipt, send);
  if (result.refused && !dialog.aborted) {
    dismiss(receipt.id);
    throw result.problem;
  }
  settle(receipt, result, send);
  return Boolean(result.done);
}

/** Takes up the receipts from before a reload. send is the one for those that have a replay. */
export function resumeReceipts(send) {
  for (const { id, what, replay, sending, unanswered } of receipts()) {
    if (sending || unanswered) settle({ id, what, replay }, { unanswered: unanswered ?? "the page was loaded again before the answer came" }, send);
  }
  keep(receipts());
}

export const dismissReceipts = () => keep([]);

// crypto.randomUUID exists only under HTTPS.
export const randomID = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

async function attempt({ replay }, send) {
  try {
    return { done: await send(replay) };
  } catch (problem) {
    if (!(problem instanceof Problem)) reportError(problem);
    return problem.passing ? { unanswered: problem.message } : { refused: problem.message, problem };
  }
}

async function settle(receipt, result, send) {
  record(receipt, result);
  while (result.unanswered && receipt.replay) {
    await pause(retryAfter);
    if (!isKept(receipt.id)) return;
    result = await attempt(receipt, send);
    // A token that has been replaced since says nothing of the try whose answer was lost.
    if (["unauthorized", "forbidden"].includes(result.problem?.code)) result = { unanswered: result.refused };
    record(receipt, result);
  }
  refreshRegions();
}

// An answer brings back a receipt that was dismissed while its request was under way.
function record(receipt, { done, refused, unanswered }) {
  const next = { ...receipt, done, refused, unanswered };
  if (isKept(receipt.id)) keep(receipts().map((each) => (each.id === receipt.id ? next : each)));
  else if (done) keep([next, ...receipts()]);
  if (done || refused) document.getElementById("receipts").scrollIntoView({ block: "nearest" });
}

const dismiss = (id) => keep(receipts().filter((receipt) => receipt.id !== id));

function keep(list) {
  stored.set(list.length > 0 ? list : null);
  const [tray, next] = [document.getElementById("receipts"), h("div", list.map(slip))];
  if (next.textContent !== tray.textContent) fill(tray, [...next.childNodes]);
}

function slip({ id, what, replay, sending, done, refused, unanswered }) {
  const close = (label) => h("button.compact", { type: "button", onclick: () => dismiss(id) }, label);
  if (sending) return notice("plain", what, h("p", "Waiting for the answer…"));
  if (refused) return notice("bad", `Not done: ${what}`, h("p", sentence(refused)), h("div.row", close("Dismiss")));
  if (unanswered) {
    const next = replay ? "The console keeps asking, which uses no second number." : "It may have been done. Look before you do it again.";
    return notice("warn", `No answer: ${what}`, h("p", sentence(unanswered), " ", next), h("div.row", close(replay ? "Stop asking" : "Dismiss")));
  }
  return notice(done.tone ?? "good", done.title,
    done.number && h("p.specimen", h("bdi", done.number)),
    [done.text].flat().map((line) => line && h("p", sentence(line))),
    h("div.row", done.link && h("a.button.compact", { href: done.link.href }, done.link.label), close("Dismiss")));
}
