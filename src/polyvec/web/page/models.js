// The views of word vectors and of topics.

import { $, ask, filler, make, percent } from "./base.js";

const meter = (value) => make("meter", { value });

export function words(view) {
  const [input, fill] = [$("input", view), filler(view)];

  async function nearest() {
    const query = { plus: [], minus: [], k: 30 };
    // A sign counts only with a space beside it, so that "well-known" stays one word.
    const parts = `+ ${input.value}`.split(/(?:^|\s)([-+−])\s+/).slice(1);
    for (let at = 0; at < parts.length; at += 2) query[parts[at] === "+" ? "plus" : "minus"].push(parts[at + 1].trim());
    const isAsked = Boolean(input.value.trim());
    const row = ({ word, score }) =>
      make("button", { className: "word", onclick: () => run((input.value = word)) }, make("span", {}, word),
        isAsked && [meter(score), make("small", {}, score.toFixed(2))]);
    const found = await ask("words", { query });
    return [isAsked ? "The nearest words, by cosine." : "The commonest words.", [make("div", { className: "words" }, found.map(row))]];
  }

  const run = () => fill(nearest);
  input.oninput = run;
  $("form", view).onsubmit = (event) => event.preventDefault();
  return run;
}

export function topics(view) {
  const [form, fill] = [$("form", view), filler(view)];

  async function listed() {
    const [text, relevance] = [...form.elements].map((own) => own.value.trim());
    const found = await ask("topics", { query: { text, relevance } });
    const topic = ({ number, share, words, documents }) =>
      make("article", { className: "topic" },
        make("h2", {}, `Topic ${number} `, make("small", {}, percent(share))),
        make("p", {}, words.map((own) => own.word).join(", ")),
        make("details", {}, make("summary", {}, "Typical documents"), documents.map((own) => make("p", {}, own.text || own.id))));
    const said = !text ? "With their shares of the corpus." : found.length ? "With their shares of this text." : "The model knows none of these words.";
    return [said, [make("div", { className: "grid wide" }, found.map(topic))]];
  }

  form.oninput = () => fill(listed);
  form.onsubmit = (event) => event.preventDefault();
  return form.oninput;
}
