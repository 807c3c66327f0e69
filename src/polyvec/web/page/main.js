// Chooses the view from the address, and handles the keys and colours that all views share.

import { $, ask, make, warn } from "./base.js";
import { steer } from "./cards.js";
import { changed, load, select, selected, setUpSelection } from "./labels.js";
import { map } from "./map.js";
import { topics, words } from "./models.js";
import { duplicates, labels } from "./review.js";
import { search } from "./search.js";

const VIEWS = { search, map, duplicates, labels, words, topics };
const root = document.documentElement;

root.style.colorScheme = localStorage.theme ?? "";
$("#theme").onclick = () => {
  const isDark = localStorage.theme ? localStorage.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.style.colorScheme = localStorage.theme = isDark ? "light" : "dark";
  changed();
};

document.onkeydown = (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || $("dialog").open) return;
  if (event.target.matches("input:not([type=checkbox]), select")) return;
  if (event.key === "Escape") select([]);
  const field = { "/": $("section:not([hidden]) [type=search]"), l: selected.size && $("#selection input") }[event.key];
  if (!field) return steer(event);
  event.preventDefault();
  field.focus();
  field.select();
};

async function start() {
  const served = await ask("served");
  const shown = Object.fromEntries(served.views.map((name) => [name, VIEWS[name]($(`#${name}`), served)]));
  const links = served.views.map((name) => make("a", { href: `#${name}` }, name[0].toUpperCase() + name.slice(1)));
  $("nav").append(...links);
  onhashchange = () => {
    const [named, asked] = location.hash.slice(1).split("?");
    const current = served.views.includes(named) ? named : served.views[0];
    served.views.forEach((name, at) => {
      $(`#${name}`).hidden = name !== current;
      links[at].ariaCurrent = name === current ? "page" : null;
    });
    shown[current]?.(asked === undefined ? null : new URLSearchParams(asked));
    scrollTo(0, 0);
  };
  onhashchange();
  setUpSelection();
  if (!served.views.length) $("main").append(make("p", { className: "empty" }, "This server only makes vectors; see its API."));
  if (served.views.includes("labels")) await load();
}

start().catch(warn);
