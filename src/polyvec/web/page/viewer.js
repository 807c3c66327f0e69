// One item, large.

import { $, address, ask, make, warn } from "./base.js";
import { nameOf, passageOf, pictureOf, whereIn } from "./item.js";
import { book, give } from "./labels.js";

const dialog = $("dialog");

function player(item, stage) {
  const media = make(item.kind, { controls: true, autoplay: true });
  const source = address(`items/${item.key}/file`);
  const play = (from) => (media.src = `${from}#t=${item.start_seconds ?? 0}`);
  media.onerror = () => {
    media.replaceWith(make("p", { className: "error" }, "This browser cannot play it. Download it for another player."));
    if (item.pictured) stage.prepend(pictureOf(item, "large"));
  };
  // What lies inside an archive comes whole, and only then can be played from the middle.
  if (item.member) fetch(source).then((own) => own.blob()).then((own) => media.isConnected && play(URL.createObjectURL(own)), warn);
  else play(source);
  return media;
}

async function explain(item, query, stage) {
  const { match, page, start_seconds } = item;
  const json = { query, match, page, start_seconds, text: item.passage.join("") };
  const { words, picture } = await ask(`items/${item.key}/why`, { json });
  const most = Math.max(1e-9, ...words.map(([, weight]) => Math.abs(weight)));
  const tinted = words.map(([word, weight]) => {
    const own = make("span", {}, word);
    own.style.background = `rgb(${weight > 0 ? "230 97 1" : "44 123 182"} / ${(0.7 * Math.abs(weight)) / most})`;
    return own;
  });
  stage.replaceChildren(
    picture ? make("img", { src: picture, alt: "The parts that match", className: "why" }) : make("span", { className: "passage why" }, tinted),
    make("small", {}, `Orange brings it nearer to “${query}”, and blue takes it further.`),
  );
}

function labelForm(item) {
  const input = make("input", { value: book.labels[item.key] ?? "", ariaLabel: "Its label", placeholder: "Label", maxLength: 200 });
  const save = make("button", {}, "Save");
  input.setAttribute("list", "names");
  input.oninput = () => (save.textContent = "Save");
  const onsubmit = async (event) => {
    event.preventDefault();
    if (await give([item.key], input.value.trim() || null)) save.textContent = "Saved";
  };
  return make("form", { className: "bar", onsubmit }, input, save);
}

export function view(items, at, query = "") {
  const item = items[at];
  if (!item) return;
  const stage = make("div", { className: "stage" });
  if (["audio", "video"].includes(item.kind)) stage.append(player(item, stage));
  else if (item.pictured) {
    const onerror = (event) => event.target.replaceWith(make("p", { className: "error" }, "The file has moved or changed."));
    stage.append(Object.assign(pictureOf(item, "large"), { onerror }));
  }
  if (item.passage.join("")) stage.append(passageOf(item.passage));

  const why = make("button", {}, "Why this?");
  why.onclick = async () => {
    why.disabled = true;
    await explain(item, query, stage).catch(warn);
    why.disabled = false;
  };
  const like = make("a", { className: "button", href: `#search?${new URLSearchParams({ like: item.key })}` }, "More like this");
  like.onclick = () => dialog.close();
  const facts = { File: item.path, Inside: item.member, Place: whereIn(item), Score: query && item.score.toFixed(2) };
  const listed = [...Object.entries(facts), ...Object.entries(item.fields ?? {})].filter(([, own]) => own !== null && own !== "");
  const step = (by, sign, ariaLabel) =>
    make("button", { ariaLabel, disabled: !items[at + by], onclick: () => view(items, at + by, query) }, sign);
  const close = make("button", { ariaLabel: "Close", onclick: () => dialog.close() }, "✕");
  const details = make(
    "aside", {},
    make("div", { className: "bar" }, make("h2", {}, nameOf(item)), step(-1, "←", "Previous"), step(1, "→", "Next"), close),
    make("div", { className: "chips" }, like, query && item.match !== "sound" && why,
      make("a", { className: "button", href: address(`items/${item.key}/file`) }, "Download")),
    labelForm(item),
    make("dl", {}, listed.flatMap(([name, own]) => [make("dt", {}, name), make("dd", {}, [own].flat().join(", "))])),
  );
  const used = document.activeElement.ariaLabel;
  empty();
  dialog.append(stage, details);
  dialog.onkeydown = (event) => {
    const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (by && !event.target.matches("input, audio, video")) view(items, at + by, query);
  };
  if (!dialog.open) dialog.showModal();
  ([...details.querySelectorAll("button:enabled")].find((own) => used && own.ariaLabel === used) ?? close).focus();
}

function empty() {
  for (const media of dialog.querySelectorAll("audio, video")) URL.revokeObjectURL(media.src.split("#")[0]);
  document.body.append($("#alert"));
  dialog.replaceChildren();
}

dialog.onclose = () => dialog.open || empty();
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
