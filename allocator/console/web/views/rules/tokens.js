// Buttons that put a token into the pattern, for those who do not know them by heart.

import { h } from "../../lib/dom.js";
import { fold } from "../../ui/blocks.js";

const kinds = {
  Serial: {
    "Four digits": "{serial:4}", "Five digits": "{serial:5}", "Six digits": "{serial:6}", "Letters and digits": "{serial:5:base32}",
  },
  Date: {
    "Full date": "{date:yyyyMMdd}", "Calendar year": "{date:yyyy}", "Short calendar year": "{date:yy}", Month: "{date:MM}", "Month's name": "{date:MMM}", Day: "{date:dd}",
    Quarter: "{quarter}", Week: "{isoyear}W{isoweek}",
  },
  "Fiscal year": {
    "Like 2026-27": "{fy:yyyy}-{fyend:yy}", "Like 26-27": "{fy:yy}-{fyend:yy}",
    "Its first year": "{fy:yyyy}", "Its first, short": "{fy:yy}", "Its last year": "{fyend:yyyy}", "Its last, short": "{fyend:yy}",
  },
  Other: {
    "A caller's value": "{var:branch}", "Random digits": "{random:3}",
  },
  "Check digits": {
    Luhn: "{check:luhn}", "Mod 97": "{check:mod97}", "GS1 barcode": "{check:gs1}", "UPU parcel": "{check:s10}", "RF reference": "{check:rf}",
    Finnish: "{check:fi}", Swiss: "{check:ch}", Belgian: "{check:be}",
  },
};

export function tokenPalette(input) {
  let placed = false; // until the user has put the caret somewhere, a token goes at the end
  input.addEventListener("focus", () => (placed = true));

  function insert(token) {
    const [from, to] = placed ? [input.selectionStart, input.selectionEnd] : [input.value.length, input.value.length];
    input.setRangeText(token, from, to, "end");
    input.focus();
    input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  const chip = ([label, token]) => h("button", { type: "button", title: token, onclick: () => insert(token) }, label);
  return fold("Insert a part", h("dl.facts", Object.entries(kinds).map(([kind, tokens]) => [h("dt", kind), h("dd.chips", Object.entries(tokens).map(chip))])));
}
