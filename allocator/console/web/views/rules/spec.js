// Reads, compares and merges rules as the API writes them. Nothing here touches the page.

import { settings } from "./settings.js";

export const valueAt = (spec, path) => path.split(".").reduce((value, name) => value?.[name], spec);

/** Returns a copy with one setting changed. An empty value is left out, which means the default. */
export function withValue(spec, path, value) {
  const [name, inner] = path.split(".");
  const next = { ...spec, [name]: inner ? withValue(spec[name] ?? {}, inner, value) : value };
  if (isEmpty(next[name])) delete next[name];
  return next;
}

const isEmpty = (value) => value === undefined || value === "" || value === false || (typeof value === "object" && Object.keys(value).length === 0);

/** The variables that a caller must give: those in the pattern, then those of the scope. */
export function variablesOf(spec) {
  const printed = [...(spec.pattern ?? "").matchAll(/\{var:([^{}:]+)(?::\d+)?\}/g)].map((match) => match[1]);
  return [...new Set([...printed, ...(spec.scope ?? [])])];
}

/** Drops the limits of variables that the rule no longer has. */
export function withoutStrayLimits(spec) {
  const names = variablesOf(spec);
  return withValue(spec, "vars", Object.fromEntries(Object.entries(spec.vars ?? {}).filter(([name]) => names.includes(name))));
}

/** Gives the limits of a variable that has gone to one that has come since before, which is how a rename looks. */
export function withLimitsRenamed(before, spec) {
  const [had, has, limits] = [variablesOf(before), variablesOf(spec), Object.entries(spec.vars ?? {})];
  const come = has.filter((name) => !had.includes(name) && !limits.some(([limited]) => limited === name));
  return withValue(spec, "vars", Object.fromEntries(limits.map(([name, limit]) => [has.includes(name) ? name : come.shift() ?? name, limit])));
}

export const lacksFiscalYear = (spec) => /\{fy(end)?:/.test(spec.pattern) && !spec.year_start;

/** Names a setting that should be a whole number and is not. */
export const mistyped = (spec) => settings.find(({ kind, path }) => kind === "whole" && typeof valueAt(spec, path) === "string");

/** Lists the settings that differ, each with its value from and to. */
export function changes(before, after) {
  return settings
    .map((setting) => ({ ...setting, from: valueAt(before, setting.path), to: valueAt(after, setting.path) }))
    .filter(({ from, to }) => !same(from, to));
}

/** Applies to theirs what mine changed from base. Of a list that both changed, both sides' additions and removals count. */
export function merge(base, mine, theirs) {
  if (same(base, mine)) return theirs;
  if (same(base, theirs)) return mine;
  const sample = mine ?? theirs;
  if (Array.isArray(sample)) return mergeLists(base ?? [], mine ?? [], theirs ?? []);
  if (typeof sample !== "object") return mine;
  const merged = Object.keys({ ...theirs, ...mine }).map((name) => [name, merge(base?.[name], mine?.[name], theirs?.[name])]);
  return Object.fromEntries(merged.filter(([, value]) => !isEmpty(value)));
}

function mergeLists(base, mine, theirs) {
  const isRemoved = (entry) => base.includes(entry) && !(mine.includes(entry) && theirs.includes(entry));
  return [...new Set([...theirs, ...mine])].filter((entry) => !isRemoved(entry));
}

// The server writes names in an order of its own.
function same(a, b) {
  if (typeof a !== "object" || typeof b !== "object") return a === b;
  return Object.keys({ ...a, ...b }).every((name) => same(a[name], b[name]));
}
