// Starts the console, and shows the view that the address names.

import { watchHealth } from "./health.js";
import { here, to } from "./lib/address.js";
import { fill, h } from "./lib/dom.js";
import { access, askForAdminToken, forgetToken, session, signInForm } from "./session.js";
import { badge, heading } from "./ui/blocks.js";
import { closeDialogs } from "./ui/dialog.js";
import { dismissReceipts, resumeReceipts } from "./ui/receipts.js";
import { watchRegions } from "./ui/region.js";
import { empty, skeleton } from "./ui/states.js";
import { auditView } from "./views/audit/audit.js";
import { counterView } from "./views/counters/counter.js";
import { countersView } from "./views/counters/list.js";
import { sendDraw } from "./views/lookup/draw.js";
import { lookupView } from "./views/lookup/lookup.js";
import { overviewView } from "./views/overview/overview.js";
import { rulesView } from "./views/rules/list.js";
import { newRuleView } from "./views/rules/new.js";
import { ruleView } from "./views/rules/rule.js";

// A view takes {name, query, signal} and returns its elements. The signal ends when the user leaves.
const pages = new Map([
  ["", { section: "overview", view: overviewView }],
  ["counters", { section: "counters", view: countersView, named: counterView }],
  ["rules", { section: "rules", view: rulesView, named: ruleView }],
  ["new-rule", { section: "rules", view: newRuleView }],
  ["lookup", { section: "lookup", view: lookupView }],
  ["audit", { section: "audit", view: auditView }],
]);

const main = document.getElementById("view");
let visit = new AbortController();
let shownFor = null;

function show() {
  visit.abort();
  visit = new AbortController();
  closeDialogs();
  const { page, name, query } = here();
  const { section, view, named } = pages.get(page) ?? {};
  const chosen = !access ? skeleton : !access.read ? signInView : ((name ? named : view) ?? missingView);
  fill(main, chosen({ name, query, signal: visit.signal }));
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.dataset.section === section ? "page" : null;
  document.title = [main.querySelector("h1")?.textContent, "seqlease"].filter(Boolean).join(" · ");
  const first = main.querySelector("[autofocus]");
  first?.focus();
  first?.select?.(); // so that a paste replaces it
}

const signInView = () => h("section.card.gate.stack.tight", h("h1", "Sign in"), signInForm());

const missingView = () => [
  heading({ title: "No such page" }),
  h("section.card", empty("The console has nothing at this address", "Check the link for a slip.", h("a.button", { href: to.overview() }, "Go to the overview"))),
];

function showSession() {
  fill(document.getElementById("session"),
    access.read && (access.edit ? badge("info", "Admin") : badge("plain", access.draw ? "Can draw" : "Read only")),
    access.read && access.edits_on && !access.edit && h("button.compact", { onclick: askForAdminToken }, "Unlock"),
    ["read", "draw", "admin"].includes(access.token) && h("button.compact", { onclick: signOut }, "Sign out"));
}

function signOut() {
  dismissReceipts();
  forgetToken();
}

session.addEventListener("change", () => {
  showSession();
  const rights = [access.read, access.draw].join();
  if (rights !== shownFor) show();
  shownFor = rights;
});

addEventListener("hashchange", () => {
  main.focus({ preventScroll: true });
  show();
  scrollTo(0, 0);
});

document.getElementById("skip").addEventListener("click", () => main.focus());

show();
resumeReceipts(sendDraw);
watchRegions();
watchHealth();
