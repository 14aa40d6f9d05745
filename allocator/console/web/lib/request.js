// Sends one request to the API, and turns every failure into a Problem.

import { perTab } from "./storage.js";

export const savedToken = perTab("token");

/** A refusal, with the API's code. The code "away" means that the server itself gave no answer. */
export class Problem extends Error {
  constructor(code, detail) {
    super(detail);
    this.code = code;
  }

  /** Whether the same request may well succeed in a moment. */
  get passing() {
    return ["away", "unavailable", "busy", "idempotency_in_progress"].includes(this.code);
  }
}

/** Resolves to {body, headers}. A body goes as JSON, and a file as it is. The path is relative, so it follows the page under any mount. */
export async function request(method, path, { query = {}, body, file, headers = {}, signal, token = savedToken.get(), timeout = 45_000 } = {}) {
  const search = searchOf(query);
  const sentType = file ? "text/plain" : body && "application/json";
  let response, content;
  try {
    response = await fetch(search ? `${path}?${search}` : path, {
      method,
      headers: { ...headers, ...(sentType && { "Content-Type": sentType }), ...(token && { Authorization: `Bearer ${asBytes(token)}` }) },
      body: file ?? JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.any([AbortSignal.timeout(timeout), signal].filter(Boolean)),
    });
    content = await response.blob();
  } catch (error) {
    throw new Problem("away", error.name === "TimeoutError" ? "the server took too long to answer" : "the server does not answer");
  }
  const type = response.headers.get("Content-Type") ?? "";
  if (type.startsWith("application/problem+json")) {
    const { code, detail } = JSON.parse(await content.text());
    throw new Problem(code, detail);
  }
  if (response.status === 204) return { headers: response.headers };
  if (response.ok && type.startsWith("application/json")) return { body: JSON.parse(await content.text()), headers: response.headers };
  if (response.ok && type.startsWith("text/csv")) return { body: content, headers: response.headers };
  throw new Problem("away", `something other than seqlease answered, with status ${response.status}`);
}

// A list repeats its name, and an empty value is left out.
function searchOf(query) {
  const pairs = Object.entries(query).flatMap(([name, values]) => [values].flat().filter(Boolean).map((value) => [name, value]));
  return new URLSearchParams(pairs).toString();
}

// A header holds bytes, and the server compares the token's UTF-8.
const asBytes = (text) => String.fromCharCode(...new TextEncoder().encode(text));
