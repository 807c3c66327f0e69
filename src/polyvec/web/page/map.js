// Moving about the map, and selecting on it.

import { $, ask, count, filler, make, warn } from "./base.js";
import { face, gridOfKeys } from "./cards.js";
import { select, selected } from "./labels.js";
import { Plot, colourOf } from "./plot.js";
import { view as open } from "./viewer.js";

export function map(view) {
  const [canvas, peek, lasso, fill] = [$("canvas", view), $("#peek"), $("#lasso"), filler(view)];
  const pointers = new Map();
  let chart, plot, hovered, travelled, resting, isListing;

  function regions() {
    let end = 0;
    isListing = true;
    const buttons = chart.regions.map(({ name, size }, number) => {
      const [dot, keys] = [make("i"), chart.keys.slice(end, (end += size))];
      dot.style.background = colourOf(number);
      return make("button", { className: "region", onclick: () => choose(keys) }, dot, make("span", {}, name), make("small", {}, size.toLocaleString("en")));
    });
    return [chart.keys.length ? `${count(chart.keys.length, "item")}. Like things lie near each other.` : "The store is empty.", buttons];
  }

  function choose(keys) {
    select(keys);
    isListing = !keys.length;
    if (keys.length) fill(async () => [`${count(keys.length, "item")} selected.`, await gridOfKeys(keys)]);
  }

  async function hover(x, y) {
    const at = (hovered = plot.nearest(x, y));
    const [item] = at < 0 ? [] : await ask("items", { json: [chart.keys[at]] });
    if (at !== hovered || !item) return;
    peek.replaceChildren(...face(item));
    peek.hidden = false;
    peek.style.left = `${x + (x > canvas.clientWidth - 240 ? -230 : 14)}px`;
    peek.style.top = `${Math.max(0, Math.min(y, canvas.clientHeight - peek.offsetHeight))}px`;
  }

  function leave() {
    clearTimeout(resting);
    [hovered, peek.hidden] = [-1, true];
  }

  function listen() {
    canvas.onpointerleave = leave;
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
      plot.path = event.shiftKey || lasso.ariaPressed === "true" ? [[event.offsetX, event.offsetY]] : [];
      travelled = pointers.size > 1 ? Infinity : 0;
    };
    canvas.onpointermove = ({ pointerId, offsetX: x, offsetY: y }) => {
      leave();
      if (!pointers.has(pointerId)) return void (resting = setTimeout(() => hover(x, y).catch(warn), 40));
      const [fromX, fromY] = pointers.get(pointerId);
      const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
      pointers.set(pointerId, [x, y]);
      travelled += Math.hypot(x - fromX, y - fromY);
      if (other) plot.zoom(Math.hypot(x - other[0], y - other[1]) / (Math.hypot(fromX - other[0], fromY - other[1]) || 1), ...other);
      else if (plot.path.length) plot.redraw(plot.path.push([x, y]));
      else plot.move(x - fromX, y - fromY);
    };
    canvas.onpointerup = canvas.onpointercancel = ({ pointerId, offsetX, offsetY }) => {
      pointers.delete(pointerId);
      const at = travelled < 5 ? plot.nearest(offsetX, offsetY) : -1;
      if (at >= 0) ask("items", { json: [chart.keys[at]] }).then((items) => open(items, 0), warn);
      else if (plot.path.length > 2) choose(plot.enclosed().map((own) => chart.keys[own]));
      plot.redraw((plot.path = []));
    };
    canvas.onwheel = (event) => {
      event.preventDefault();
      leave();
      plot.zoom(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), event.offsetX, event.offsetY);
    };
    canvas.onkeydown = (event) => {
      const step = { ArrowLeft: [60, 0], ArrowRight: [-60, 0], ArrowUp: [0, 60], ArrowDown: [0, -60] }[event.key];
      const factor = { "+": 1.5, "=": 1.5, "-": 1 / 1.5 }[event.key];
      if (step) plot.move(...step);
      if (factor) plot.zoom(factor);
    };
    lasso.onclick = () => (lasso.ariaPressed = String(lasso.ariaPressed !== "true"));
    $("#closer").onclick = () => plot.zoom(1.5);
    $("#further").onclick = () => plot.zoom(1 / 1.5);
    $("#whole").onclick = () => plot.fit();
  }

  function shade() {
    if (!plot || view.hidden) return;
    plot.chosen = selected.size ? Uint8Array.from(chart.keys, (key) => selected.has(key)) : null;
    plot.redraw();
  }

  document.addEventListener("labels", () => {
    shade();
    if (plot && !selected.size && !isListing) fill(async () => regions());
  });
  addEventListener("resize", () => plot?.redraw());

  return () =>
    fill(async () => {
      const fresh = await ask("map");
      if (fresh.keys.length && (!plot?.scale || String(fresh.x) !== String(chart.x))) listen((plot = new Plot(canvas, fresh)));
      chart = fresh;
      shade();
      return regions();
    }, "Laying out the map…");
}
