// The user's labels and selection, which every view shows.

import { $, ask, count, make, warn } from "./base.js";

export const book = { labels: {}, missing: 0 };
export const selected = new Set();

export function changed() {
  for (const card of document.querySelectorAll(".card")) dress(card);
  $("#selection").hidden = !selected.size;
  $("#selection strong").textContent = count(selected.size, "item");
  document.dispatchEvent(new Event("labels"));
}

export function dress(card) {
  $(".label", card).textContent = book.labels[card.dataset.key] ?? "";
  $("[type=checkbox]", card).checked = selected.has(card.dataset.key);
}

export function names() {
  const sizes = new Map();
  for (const name of Object.values(book.labels)) sizes.set(name, (sizes.get(name) ?? 0) + 1);
  return [...sizes].sort(([a], [b]) => a.localeCompare(b));
}

export async function load(options) {
  Object.assign(book, await ask("labels", options));
  $("#names").replaceChildren(...names().map(([value]) => make("option", { value })));
  changed();
}

export function select(keys) {
  selected.clear();
  for (const key of keys) selected.add(key);
  changed();
}

let saving = Promise.resolve();

// In the order given. Tells whether it was saved.
export function give(keys, label) {
  const replaced = keys.filter((key) => key in book.labels && book.labels[key] !== label).length;
  if (replaced > 1 && !confirm(`${label ? "Replace" : "Remove"} ${count(replaced, "label")}?`)) return false;
  return (saving = saving.then(() => load({ method: "PUT", json: { keys, label } }).then(() => true, warn)));
}

export function setUpSelection() {
  const apply = async (label) => (await give([...selected], label)) && select([]);
  $("#selection").onsubmit = (event) => {
    event.preventDefault();
    apply($("#selection input").value);
  };
  $("#unlabel").onclick = () => apply(null);
  $("#deselect").onclick = () => select([]);
}
