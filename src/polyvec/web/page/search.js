// Searching as one types, by a dropped file, or for things like an item. The address holds the search.

import { $, ask, filler, make, moreButton } from "./base.js";
import { PAGE, grid } from "./cards.js";

const MOST = 1000;

export function search(view, served) {
  const [form, chooser, example, fill] = [$("form", view), $("[type=file]", view), $("#example"), filler(view)];
  let [like, file] = [null, null];

  async function results(asked, dropped, k) {
    const query = { ...asked, k, where: asked.where?.split(/;\s*(?=[^;=]+=|$)/) };
    if (dropped?.size > served.most_upload) throw new Error(`That is over the limit of ${served.most_upload / 2 ** 20} MB.`);
    const options = dropped ? { method: "POST", body: dropped, query: { ...query, name: dropped.name } } : { query };
    const { items, total, notices } = await ask("search", options);
    const hasMore = items.length === k && k < MOST;
    const shown = grid(items, asked.q);
    const more = async () => {
      const [, [longer, ...rest]] = await results(asked, dropped, Math.min(MOST, 2 * k));
      shown.replaceWith(longer);
      longer.children[k]?.querySelector(".open").focus({ preventScroll: true });
      return rest;
    };
    const said = total ? `${total.toLocaleString("en")} exact ${total === 1 ? "match" : "matches"}.` : items.length ? "" : "Nothing found.";
    return [[said, ...notices].join(" "), [shown, ...(hasMore ? [moreButton(more)] : [])]];
  }

  function run() {
    const typed = [...new FormData(form), ["like", like]].filter(([, value]) => value?.trim());
    history.replaceState(null, "", `#search?${new URLSearchParams(typed)}`);
    example.hidden = !like && !file;
    example.textContent = `Like ${file?.name ?? "an item"} ✕`;
    const dropped = file;
    fill(() => results(Object.fromEntries(typed), dropped, PAGE), file && `Reading ${file.name}…`);
  }

  function by(chosen) {
    if (!chosen) return;
    [form.q.value, like, file, chooser.value] = ["", null, chosen, ""];
    if (view.hidden) location.hash = "search";
    else run();
  }

  form.oninput = (event) => {
    if (event.target === form.q) like = file = null;
    if (![chooser, form.under, form.where].includes(event.target)) run();
  };
  form.under.onchange = form.where.onchange = run;
  form.onsubmit = (event) => event.preventDefault();
  form.q.onkeydown = (event) => {
    if (event.key !== "ArrowDown") return;
    event.preventDefault();
    $(".open", view)?.focus();
  };
  example.onclick = () => run((like = file = null));
  $("#choose").onclick = () => chooser.click();
  chooser.onchange = () => by(chooser.files[0]);
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    by(event.dataTransfer.files[0]);
  };
  $("#folders").append(...served.folders.map((value) => make("option", { value })));

  return (asked) => {
    if (asked) {
      for (const name of ["q", "kind", "under", "where", "after", "before"]) form[name].value = asked.get(name) ?? "";
      [form.exact.checked, like, file] = [asked.has("exact"), asked.get("like"), null];
    }
    if (!like) form.q.focus();
    run();
  };
}
