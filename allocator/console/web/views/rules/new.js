// A new rule: first a choice of recipes, then the editor.

import * as api from "../../api.js";
import { reopen, to } from "../../lib/address.js";
import { h } from "../../lib/dom.js";
import { perTab } from "../../lib/storage.js";
import { heading } from "../../ui/blocks.js";
import { region } from "../../ui/region.js";
import { editor } from "./editor.js";
import { openSaved } from "./rule.js";

const blank = { id: "blank", title: "Blank", about: "Write your own pattern from the start.", spec: {}, sample: "…" };

export function newRuleView({ query, signal }) {
  const recipes = async (ended) => [...(await api.recipes(ended)), blank];
  const content = region({ signal, once: true, load: recipes, render });

  function render(all) {
    const recipe = all.find(({ id }) => id === query.recipe);
    if (!recipe) return h("ul.recipes", all.map(recipeCard));
    const fresh = { id: "", rule: recipe.spec, base: null };
    return editor({ fresh, draft: perTab(`new:${recipe.id}`), signal, saved: openSaved, discarded: () => reopen(to.newRule(query)) });
  }

  return [
    query.recipe
      ? heading({ title: "New rule", back: { href: to.newRule(), label: "Recipes" } })
      : heading({ title: "New rule", about: "Start from the recipe that is nearest to what you need.", back: { href: to.rules(), label: "Rules" } }),
    content,
  ];
}

function recipeCard({ id, title, about, sample }) {
  return h("li", h("a.card", { href: to.newRule({ recipe: id }) }, h("h2", title), h("code", sample), h("p", about)));
}
