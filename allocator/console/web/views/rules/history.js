// Who changed a rule, when, and how.

import * as api from "../../api.js";
import { h } from "../../lib/dom.js";
import { dated } from "../../lib/format.js";
import { badge } from "../../ui/blocks.js";
import { region } from "../../ui/region.js";
import { empty } from "../../ui/states.js";
import { changeList } from "./changes.js";

const actions = {
  created: ["good", "Created"],
  updated: ["info", "Changed"],
  deleted: ["bad", "Deleted"],
  forgotten: ["bad", "Forgotten"],
  unrecorded: ["plain", "Unrecorded"],
};

export function historyRegion(id, signal) {
  const load = (ended) => api.history(id, ended).catch((problem) => (problem.code === "unknown_rule" ? [] : Promise.reject(problem)));
  return region({ signal, load, render });
}

function render(edits) {
  if (edits.length === 0) return empty("No edits on record", "Each save and delete will be listed here.");
  return h("ol.items", edits.map((edit, i) => h("li",
    badge(...(actions[edit.action] ?? ["plain", edit.action])),
    h("div.stack.tight",
      h("h3", edit.by ? h("bdi", edit.by) : "Written straight to Redis, or by an older version"),
      edit.rule && !["deleted", "forgotten"].includes(edit.action) && changeList(edit.action === "created" ? {} : edits[i + 1]?.rule ?? {}, edit.rule)),
    h("span.muted.small", edit.time && dated(edit.time)))));
}
