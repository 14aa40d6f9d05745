// Form controls with their labels.

import { h, uniqueID } from "../lib/dom.js";
import { Problem } from "../lib/request.js";

export function field(label, control, hint) {
  control.id = uniqueID();
  const name = h("label", { for: control.id }, label);
  const note = hint && h("span.hint", { id: uniqueID() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return control.type === "checkbox" ? h("div.field.check", control, name, note) : h("div.field", name, control, note);
}

/** An input for exact text, such as a key or a pattern, that a phone must not correct. */
export function codeInput(attributes) {
  return h("input.code", { type: "text", autocomplete: "off", autocapitalize: "off", autocorrect: "off", spellcheck: "false", ...attributes });
}

/** Reads a whole number as people type it, with or without marks between the thousands. Anything else gives null. */
export function wholeNumber(text) {
  const plain = text.normalize("NFKC").trim();
  if (!/^(\d+|\d{1,3}([, _]\d{3})+)$/.test(plain)) return null;
  const value = Number(plain.replace(/\D/g, ""));
  return Number.isSafeInteger(value) ? value : null;
}

export function requireWhole(input) {
  const value = wholeNumber(input.value);
  if (value === null) throw new Problem("invalid_request", `enter a whole number, such as 5000, in “${input.labels[0].textContent}”`);
  return value;
}

/** Resolves to the text of the chosen file, or to undefined. Unlike Blob.text, a FileReader heeds the mark of UTF-16. */
export function readText(input) {
  const [file] = input.files;
  return file && new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(new Problem("invalid_request", "the file cannot be read; choose it again"));
    reader.readAsText(file);
  });
}
