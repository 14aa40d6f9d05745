// Turns figures and times into words. The page is in English, so they are too.

import { h } from "./dom.js";
import { withSteps } from "./steps.js";

const whole = new Intl.NumberFormat("en");
const rounded = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const relative = new Intl.RelativeTimeFormat("en");
const exact = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });

const units = [["year", 365 * 86400], ["month", 30 * 86400], ["day", 86400], ["hour", 3600], ["minute", 60]];

export const count = (n) => whole.format(n);

export const roughly = (n) => rounded.format(n);

export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

export const span = (first, last) => (first === last ? count(first) : `${count(first)} to ${count(last)}`);

/** Rounds down, so that only a full counter reads 100%. */
export function percent(share) {
  return share > 0 && share < 0.01 ? "<1%" : `${Math.floor(share * 100 + 1e-9)}%`;
}

export function fromNow(time) {
  const seconds = (new Date(time) - Date.now()) / 1000;
  if (Math.abs(seconds) < 60) return seconds > 5 ? "within a minute" : "just now";
  const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= 2 * size) ?? units.at(-1);
  return relative.format(Math.round(seconds / size), unit);
}

/** The age of a reading, by the browser's clock. */
export function ago(time) {
  const seconds = Math.round((Date.now() - time) / 1000);
  return seconds > 5 && seconds < 60 ? `${seconds} seconds ago` : fromNow(Math.min(time, Date.now()));
}

/** The moment in the reader's zone, which it names. */
export const moment = (time) => exact.format(new Date(time));

/** "in 3 hours", with the exact moment for those who point at it. */
export const when = (time) => h("time", { datetime: time, title: moment(time) }, fromNow(time));

/** The exact moment, and then how far off it is. */
export const momentAndDistance = (time) => [moment(time), " ", h("span.muted.unbroken", `(${fromNow(time)})`)];

/** The same on two lines, for a list of what has happened. A phone cannot point. */
export const dated = (time) => [moment(time), h("span.under", fromNow(time))];

/** Makes a sentence of a message from the server, which begins in lower case and has no full stop. */
export function sentence(text) {
  const capital = text.replace(/^[a-z](?=[a-z]*[ ,])/, (letter) => letter.toUpperCase());
  return h("span", withSteps(capital.replace(/\.$/, "")), !/[?!]$/.test(capital) && ".");
}

/** The same for a message that stands beside its rule, and so need not begin by naming it or the request. */
export const aboutRule = (text) => sentence(text.replace(/^(invalid rule "(?:[^"\\]|\\.)*"|the body cannot be read): /, "").replace(/^it and /, "this rule and "));
