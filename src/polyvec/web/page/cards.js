// Items as a grid of cards.

import { ask, make, moreButton } from "./base.js";
import { nameOf, passageOf, pictureOf, whereIn } from "./item.js";
import { changed, dress, selected } from "./labels.js";
import { view } from "./viewer.js";

export const PAGE = 40;
const LEAD = 60; // characters before the first match

export function face(item) {
  const [lead, ...rest] = item.passage;
  const pieces = rest.length && lead.length > LEAD ? [`…${lead.slice(-LEAD).replace(/^\S*/, "")}`, ...rest] : item.passage;
  const words = pieces.join("") && passageOf(pieces);
  const plain = () => make("span", { className: "plain" }, item.kind === "audio" ? "♪" : "No preview");
  const picture = item.pictured && pictureOf(item, "small");
  if (picture) picture.onerror = () => picture.replaceWith(words ? "" : plain());
  return [
    make("span", { className: "face" }, picture, words, !picture && !words && plain()),
    make("span", { className: "name" }, make("b", {}, nameOf(item)), make("small", {}, whereIn(item))),
  ];
}

function card(item, items, query, extra) {
  const box = make("input", { type: "checkbox", ariaLabel: `Select ${nameOf(item)}`, tabIndex: -1 });
  box.onchange = () => {
    selected[box.checked ? "add" : "delete"](item.key);
    changed();
  };
  const open = make("button", { className: "open", title: item.path }, face(item));
  open.onclick = () => view(items, items.indexOf(item), query);
  const own = make("article", { className: "card" }, open, box, make("span", { className: "label" }), extra?.(item));
  own.dataset.key = item.key;
  dress(own);
  return own;
}

export function grid(items, query = "", extra = null) {
  return make("div", { className: "grid" }, items.map((item) => card(item, items, query, extra)));
}

export async function gridOfKeys(keys, extra = null) {
  const items = await ask("items", { json: keys.slice(0, PAGE) });
  return [grid(items, "", extra), ...(keys.length > PAGE ? [moreButton(() => gridOfKeys(keys.slice(PAGE), extra))] : [])];
}

// Arrows go from card to card, and x selects one.
export function steer(event) {
  const from = event.target.closest(".card");
  if (!from) return;
  const cards = [...from.closest(".results").querySelectorAll(".card")];
  const across = getComputedStyle(from.parentNode).gridTemplateColumns.split(" ").length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -across, ArrowDown: across }[event.key];
  if (event.key === "x") from.querySelector("[type=checkbox]").click();
  if (!step) return;
  event.preventDefault();
  cards[cards.indexOf(from) + step]?.querySelector(".open").focus();
}
