// Knows what the user's token allows, and asks for another when that is too little.

import * as api from "./api.js";
import { h } from "./lib/dom.js";
import { Problem, savedToken } from "./lib/request.js";
import { ask } from "./ui/dialog.js";
import { field } from "./ui/field.js";
import { form } from "./ui/form.js";

/** The server's last word on this token. It is null until the server has answered once. */
export let access = null;

/** Sends "change" when access does. */
export const session = new EventTarget();

export async function refreshAccess() {
  const token = savedToken.get();
  const latest = await api.access();
  if (token === savedToken.get()) setAccess(latest);
}

export function forgetToken() {
  savedToken.set(null);
  setAccess({ ...access, token: "none", read: !access.token_required, draw: access.draw && !access.token_required, edit: false });
}

/** Runs a change, after asking for the admin token if the user has not given it. */
export async function asAdmin(change) {
  if (access.edits_on && !access.edit && !(await askForAdminToken())) {
    throw new Problem("forbidden", "nothing was changed, because this needs the admin token");
  }
  try {
    return await change();
  } catch (problem) {
    if (problem.code !== "unauthorized" && problem.code !== "forbidden") throw problem;
    await refreshAccess(); // the server may have been given a new token
    if (access.edit || !access.edits_on) throw problem;
    return asAdmin(change);
  }
}

export function askForAdminToken() {
  const about = h("p.muted", "Changes need the server's admin token, the one in ", h("code", "SEQLEASE_ADMIN_TOKEN"), ".");
  return ask("Enter the admin token", (close) => tokenForm({ right: "edit", label: "Admin token", about, close }));
}

/** The form that stands in for every view until the user may read. */
export const signInForm = () => tokenForm({ right: "read", label: "Token", about: h("p.muted", whySignIn()) });

function whySignIn() {
  if (!access.token_required) {
    return [
      "Without a token, this server does not answer to the name in this address. Open it as ", h("code", "localhost"),
      ", or start it with ", h("code.unbroken", "--allow-host"), ".", access.edits_on && " The admin token also lets you in.",
    ];
  }
  return access.token === "wrong"
    ? "The server no longer accepts your token. Enter the new one."
    : "This server asks for a token. With the admin token you can also make changes.";
}

const tooLittle = { read: "that token can only read", draw: "that token can read and draw, but not make changes" };

function tokenForm({ right, label, about, close }) {
  const input = h("input", { type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  return form({
    content: [about, field(label, input, "It stays in this tab until you close it.")],
    action: "Continue",
    cancel: close,
    async submit() {
      const token = input.value.trim();
      const granted = await api.access({ token });
      if (!granted[right]) {
        input.select();
        throw new Problem("unauthorized", tooLittle[granted.token] ?? "that token is wrong");
      }
      savedToken.set(token);
      setAccess(granted);
      close?.(true);
    },
  });
}

function setAccess(latest) {
  if (JSON.stringify(latest) === JSON.stringify(access)) return;
  access = latest;
  session.dispatchEvent(new Event("change"));
}
