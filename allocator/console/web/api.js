// The routes that the console calls. docs/http.md describes them.

import { Problem, request } from "./lib/request.js";

const get = async (path, query, signal) => (await request("GET", path, { query, signal })).body;
const post = async (path, body, options) => (await request("POST", path, { body, ...options })).body;

export const access = async (options) => (await request("GET", "v1/access", { timeout: 8000, ...options })).body;
export const stats = async (signal) => (await request("GET", "v1/stats", { signal, timeout: 5000 })).body;
export const findings = async (signal) => (await get("v1/doctor", {}, signal)).findings;

/** It waits long, since giving up would end the server's pass over the counters, and the next try would start it again. */
export const overview = async (signal) => (await request("GET", "v1/overview", { signal, timeout: 300_000 })).body;

/** Resolves to {stopped, summary, since}, and costs the same on any store. */
export const stop = (signal) => get("v1/recovery", { brief: true }, signal);
export const recovery = (signal) => get("v1/recovery", {}, signal);
export const recover = (body) => post("v1/recovery", body, { timeout: 300_000 });

export const counters = (query, signal) => get("v1/counters", query, signal);
export const counter = (key, signal) => get("v1/counters/show", { key }, signal);
export const claims = (query, signal) => get("v1/counters/claims", query, signal);
export const events = async (query, signal) => (await get("v1/events", query, signal)).events;
export const advance = (body) => post("v1/counters/advance", body);

export const rules = (query, signal) => get("v1/rules", query, signal);
export const recipes = async (signal) => (await get("v1/recipes", {}, signal)).recipes;
export const preview = (body, signal) => post("v1/preview", body, { signal });
export const history = async (id, signal) => (await get(`${rulePath(id)}/history`, {}, signal)).edits;

/** Resolves to {id, source, revision, rule, error}, or null. Unlike the rule's own route, the list shows a broken rule whole. */
export async function entry(id, signal) {
  const [first] = (await rules({ prefix: id, limit: 1 }, signal)).rules;
  return first?.id === id ? first : null;
}

/** Replaces that revision of the rule, or with none creates it. Resolves to {revision, warnings}. */
export async function saveRule(id, rule, revision, editor) {
  const { headers } = await request("PUT", rulePath(id), { body: rule, headers: editHeaders(revision, editor) });
  return { revision: headers.get("ETag")?.split('"')[1], warnings: headers.get("Seqlease-Warning")?.split(", ").map(decodeURIComponent) ?? [] };
}

export const deleteRule = (id, revision, editor) => request("DELETE", rulePath(id), { headers: editHeaders(revision, editor) });

export const forgetRule = (id, editor) => request("DELETE", rulePath(id), { query: { forget: true }, headers: editHeaders(null, editor) });

export const explain = ({ number, rule, vars }, signal) => get("v1/explain", { number, rule, var: pairsOf(vars) }, signal);

export const voidNumber = (body) => post("v1/void", body);

export const audit = (asked, signal) => askForAudit(asked, undefined, signal);

/** Resolves to a Blob. */
export const auditCSV = (asked) => askForAudit(asked, "csv");

async function askForAudit({ rule, from, to, vars, file }, format, signal) {
  const query = { from, to, var: pairsOf(vars), format };
  return (await request(file ? "POST" : "GET", `${rulePath(rule)}/audit`, { query, file, signal, timeout: 300_000 })).body;
}

const pairsOf = (vars) => Object.entries(vars).map((pair) => pair.join("="));

/** A second try with the same key, or for a gapless rule the same ref, gets the same number. */
export async function draw({ rule, vars, key, ref }) {
  return (await post(`${rulePath(rule)}/next`, { vars, ref }, { headers: key && { "Idempotency-Key": key } })).numbers[0];
}

// A browser or the server would read these ids as steps of the path.
function rulePath(id) {
  if (["", ".", "..", "/"].includes(id)) throw new Problem("invalid_request", "an id needs a letter or a digit, such as invoice");
  return `v1/rules/${encodeURIComponent(id)}`;
}

const editHeaders = (revision, editor) => ({
  ...(revision ? { "If-Match": `"${revision}"` } : { "If-None-Match": "*" }),
  ...(editor && { "Seqlease-Editor": encodeURIComponent(editor) }),
});
