// The views of duplicates and of labels.

import { $, ask, count, filler, make, moreButton, percent } from "./base.js";
import { PAGE, grid, gridOfKeys } from "./cards.js";
import { book, give, load, names } from "./labels.js";

const GROUPS = 20; // at a time

export function duplicates(view) {
  const fill = filler(view);

  async function listed(groups) {
    const shown = groups.slice(0, GROUPS).map(async ({ exact, keys }) =>
      make("div", { className: "group" }, make("h2", {}, `${keys.length} ${exact ? "exact" : "near"} copies`),
        await gridOfKeys(keys, (item) => make("small", { className: "path" }, [item.path, item.member].filter(Boolean).join(" > ")))));
    return [...(await Promise.all(shown)), ...(groups.length > GROUPS ? [moreButton(() => listed(groups.slice(GROUPS)))] : [])];
  }

  return () =>
    fill(async () => {
      const groups = await ask("duplicates");
      return [groups.length ? `${count(groups.length, "group")}. polyvec deletes nothing.` : "No duplicates.", await listed(groups)];
    }, "Comparing everything…");
}

export function labels(view) {
  const fill = filler(view);
  const having = (name) => Object.keys(book.labels).filter((key) => name === undefined || book.labels[key] === name);

  async function listed(name) {
    const [keys, kept] = [having(name), book.missing ? ` Kept for what is not in the store now: ${book.missing}.` : ""];
    const said = keys.length ? `${count(keys.length, "item")} labelled.` : "No labels yet. Tick some items, or lasso them on the map, and name them.";
    return [said + kept, await gridOfKeys(keys)];
  }

  function chips() {
    const chip = ([name, size]) => make("button", { onclick: () => fill(() => listed(name)) }, name, " ", make("small", {}, `${size}`));
    $(".chips", view).replaceChildren(...names().map(chip));
  }

  async function train() {
    const { reports, uncertain } = await ask("classifier", { method: "POST", query: { k: PAGE } });
    const guesses = new Map(uncertain.map((own) => [own.key, own]));
    const choices = ({ key }) => {
      const { label, score } = guesses.get(key);
      const others = names().map(([name]) => name).filter((name) => name !== label).slice(0, 5);
      const choice = (name, text = name) => make("button", { onclick: () => give([key], name) }, text);
      return make("div", { className: "chips" }, choice(label, `${label}? ${percent(score)}`), others.map((name) => choice(name)));
    };
    const said = reports.map(({ modality, labelled, accuracy, interval }) =>
      `From ${count(labelled, modality)}: ${percent(accuracy)} right on those held out (${interval.map(percent).join(" to ")}).`);
    $("#guesses").hidden = false;
    const items = await ask("items", { json: [...guesses.keys()] });
    return [`${said.join(" ")} ${items.length ? "It is least sure of these; label them and train again." : ""}`, [grid(items, "", choices)]];
  }

  $("#train").onclick = () => fill(train, "Training…");
  document.addEventListener("labels", chips);
  return () => fill(() => load().then(() => listed()));
}
