// Elements and requests. Text only ever enters the page as text nodes.

export const $ = (selector, within = document) => within.querySelector(selector);
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export function address(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, own]) => [own ?? []].flat().map((one) => [name, one]));
  return `/api/${path}?${new URLSearchParams(pairs.filter(([, value]) => value !== ""))}`;
}

export async function ask(path, { query, json, ...options } = {}) {
  if (json) options = { method: "POST", body: JSON.stringify(json), headers: { "content-type": "application/json" }, ...options };
  const response = await fetch(address(path, query), options).catch(() => {
    throw new Error("The server does not answer. Is polyvec serve still running?");
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok) throw new Error(answer?.error?.message ?? `The server failed (${response.status}).`);
  return answer;
}

export function warn(error) {
  const alert = Object.assign($("#alert"), { textContent: error.message, hidden: false });
  ($("dialog[open]") ?? document.body).append(alert);
  alert.onclick = () => (alert.hidden = true);
}

// Fills a view from `work`, which gives a status and elements. One runs at a time, and only the last one waits.
export function filler(view) {
  const status = $("[role=status]", view);
  const results = $(".results", view);
  let next = null;
  return async (work, waiting) => {
    next = work;
    if (waiting) status.textContent = waiting;
    if (view.ariaBusy === "true") return;
    view.ariaBusy = "true";
    while (next) {
      const running = next;
      next = null;
      const [said, shown, failed] = await running().catch((error) => [error.message, [], true]);
      if (next && failed) continue;
      status.textContent = said;
      status.classList.toggle("error", Boolean(failed));
      results.replaceChildren(...shown);
    }
    view.ariaBusy = "false";
  };
}

// A button that gives way to more of a list.
export function moreButton(more) {
  const button = make("button", { className: "more" }, "Show more");
  button.onclick = async () => {
    button.disabled = true;
    await more().then((shown) => button.replaceWith(...shown), warn);
    button.disabled = false;
  };
  return button;
}
