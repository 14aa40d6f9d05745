// The address of each view. It stands after the #, so the page works under any path and the server never sees it.

function address(parts, query = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value)).toString();
  return `#/${parts.map(encodeURIComponent).join("/")}${search && `?${search}`}`;
}

export const to = {
  overview: (query) => address([], query),
  counters: (query) => address(["counters"], query),
  counter: (key, query) => address(["counters", key], query),
  rules: (query) => address(["rules"], query),
  rule: (id) => address(["rules", id]),
  newRule: (query) => address(["new-rule"], query),
  lookup: (query, vars) => address(["lookup"], withVars(query, vars)),
  audit: (query, vars) => address(["audit"], withVars(query, vars)),
};

// In an address, the value of a variable "tenant" stands as "var.tenant".
const varPrefix = "var.";

const withVars = (query, vars) => ({ ...query, ...Object.fromEntries(Object.entries(vars ?? {}).map(([name, value]) => [varPrefix + name, value])) });

export function varsIn(query) {
  return Object.fromEntries(Object.entries(query).filter(([key]) => key.startsWith(varPrefix)).map(([key, value]) => [key.slice(varPrefix.length), value]));
}

/** Reads the current address: "#/rules/order?a=b" has the page "rules" and the name "order". */
export function here() {
  const [, page, name, search] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/s);
  return { page, name: decode(name), query: Object.fromEntries(new URLSearchParams(search)) };
}

/** Makes the address follow a view's own state, such as a search, without opening the view again. */
export const remember = (hash) => history.replaceState(history.state, "", hash);

/** Opens a view afresh, even if it is the current one. */
export function reopen(hash) {
  if (hash === location.hash) dispatchEvent(new HashChangeEvent("hashchange"));
  else location.hash = hash;
}

// A hand-typed address may hold a bare %.
function decode(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
