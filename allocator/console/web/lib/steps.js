// The server's messages also serve the command line. This turns each command in one into a step that the reader has.

import { to } from "./address.js";
import { h } from "./dom.js";

const word = String.raw`(?:'[^']*'|\\'|[^\s',;()])+`;

const unquote = (text) => text.replace(/'([^']*)'|\\(')/g, "$1$2");

// The first that matches at a place counts.
const steps = [
  [`run:? seqlease counters advance (${word}) --to (\\w+)`, (key, serial) => [
    "advance ", h("a", { href: to.counter(unquote(key)) }, h("code", unquote(key))), ` to ${serial}`,
  ]],
  ["run:? seqlease counters advance(?: on it)?", () => "advance the counter"],
  [String.raw`run:? seqlease recover(?: --[\w-]+(?: [A-Z\d]\w*)?)*`, () => h("a", { href: to.overview({ recover: "again" }) }, "recover from the overview")],
  [`(?:run:? )?seqlease rules delete (?:--forget -- )?(${word})(?: --forget)?`, (id) => [
    "delete and forget ", id === "ID" ? "a rule" : h("a", { href: to.rule(unquote(id)) }, h("bdi", unquote(id))),
  ]],
  [String.raw`(seqlease (?:init|doctor|move|backup|restore|ledger \w+)(?: --[\w-]+)*)`, (command) => [h("code", command), " (in a terminal)"]],
].map(([source, say]) => ({ pattern: new RegExp(source, "i"), say }));

/** Returns the text as a list of strings and elements. */
export function withSteps(text) {
  const found = steps.map(({ pattern, say }) => ({ match: pattern.exec(text), say })).filter(({ match }) => match);
  if (found.length === 0) return [text];
  const { match, say } = found.reduce((first, each) => (each.match.index < first.match.index ? each : first));
  return [text.slice(0, match.index), say(...match.slice(1)), ...withSteps(text.slice(match.index + match[0].length))];
}
