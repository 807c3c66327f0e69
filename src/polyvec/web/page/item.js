// The parts that a card and the viewer both show.

import { address, make } from "./base.js";

const clock = (seconds) => new Date(1000 * seconds).toISOString().slice(seconds < 3600 ? 14 : 11, 19).replace(/^0/, "");

export const nameOf = (item) => (item.member ?? item.path).split(/[/\\]| > /).pop();

export function whereIn(item) {
  const time = item.start_seconds !== null && `▶ ${clock(item.start_seconds)}`;
  return [item.id && `record ${item.id}`, item.page && `page ${item.page}`, time, item.date?.slice(0, 10)].filter(Boolean).join(" · ");
}

export function pictureOf(item, size) {
  const src = address(`items/${item.key}/picture`, { page: item.page, seconds: item.start_seconds, size });
  return make("img", { loading: size === "small" ? "lazy" : "eager", src, alt: size === "small" ? "" : nameOf(item) });
}

export function passageOf(pieces) {
  return make("span", { className: "passage" }, pieces.map((own, at) => (at % 2 ? make("mark", {}, own) : own)));
}
