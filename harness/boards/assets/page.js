"use strict";

const ITEMS_AT_ONCE = 5;
const SAMPLE_ITEMS = 2;
const SAMPLE_SYSTEMS = 3;

// The first click puts the best first. A cell without a key stays last in either direction.
function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const isText = header.matches(".system");
  const first = header.dataset.bestFirst;
  const reverse = first === "ascending" ? "descending" : "ascending";
  const order = header.getAttribute("aria-sort") === first ? reverse : first;
  for (const cell of header.parentElement.cells) cell.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", order);
  const key = (row) => row.cells[header.cellIndex].dataset.key;
  const compare = (a, b) => {
    if (!a || !b) return !a - !b;
    return (isText ? a.localeCompare(b) : a - b) * (order === "ascending" ? 1 : -1);
  };
  body.append(...[...body.rows].sort((a, b) => compare(key(a), key(b))));
}

// Children that are strings become text, never markup. Blank ones are left out.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

// A text is folded to a few lines, and has a button only while that hides some of it.
const folds = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (!target.isConnected) folds.unobserve(target);
    const hidesSome = target.scrollHeight > target.clientHeight + 1;
    target.nextSibling.hidden = target.matches(".folded") && !hidesSome;
  }
});

function folded({ text, notice }, lang) {
  const shown = element("span", { className: "text folded", lang, dir: "auto" }, text);
  const button = element("button", { className: "unfold", hidden: true }, "Show more");
  button.addEventListener("click", () => {
    button.textContent = shown.classList.toggle("folded") ? "Show more" : "Show less";
  });
  folds.observe(shown);
  return [shown, button, notice && element("small", { className: "notice" }, notice)];
}

function verdictOf({ passes, reasons }) {
  return passes === undefined ? "" : passes ? "Passes" : `Fails: ${reasons.join("; ")}`;
}

function card(item, outputs, language) {
  const tile = (name, className, ...content) =>
    element("div", { className }, element("dt", {}, name), element("dd", {}, ...content));
  const small = (text, className = "") => text && element("small", { className }, text);
  const punWords = [...new Set(item.punWords)].join(", ");
  return element("article", {},
    element("h4", {}, small(`Item ${item.id}`), ...folded(item.prompt, "")),
    element("dl", {},
      item.references.length && tile("reference", "reference",
        ...item.references.flatMap((each) => folded(each, language)),
        small(punWords && `Pun word: ${punWords}`)),
      ...outputs.map((output) => tile(output.system.text, "output",
        ...folded(output, language),
        small(verdictOf(output), `passes-${output.passes}`),
        small(output.remarks?.join(" · "))))));
}

function startBrowser(root) {
  const { language, items } = JSON.parse(root.querySelector("script").textContent);
  const filters = [...root.querySelectorAll(".filters [name]")];
  const [search, system, verdict] = filters;
  const systems = [...system.options].slice(2);
  for (const item of items) item.outputs.forEach((output, n) => (output.system = systems[n]));
  const isControl = (option) => "control" in option.dataset;
  if (systems.every(isControl)) system.value = "all";
  const all = items.flatMap((item) => item.outputs);
  verdict.parentElement.hidden = all.every((output) => output.passes === undefined);
  const reasons = [...new Set(all.flatMap((output) => output.reasons ?? []))].sort();
  verdict.append(...reasons.map((reason) => new Option(`Fails: ${reason}`, reason)));
  let start = 0;

  const isChosen = (option) =>
    [option.value, "all"].includes(system.value) ||
    (system.value === "systems" && !isControl(option));

  function matching(item) {
    const holds = (text) => text.toLowerCase().includes(search.value.trim().toLowerCase());
    const whole = [item.id, item.prompt.text, ...item.references.map((each) => each.text)].some(holds);
    return item.outputs.filter((output) =>
      isChosen(output.system) &&
      (whole || [output.text, verdictOf(output), ...(output.remarks ?? [])].some(holds)) &&
      ["", String(output.passes), ...(output.reasons ?? [])].includes(verdict.value));
  }

  function show(from) {
    const found = items.map((item) => [item, matching(item)]).filter(([, own]) => own.length);
    start = from < found.length ? from : 0;
    const page = found.slice(start, start + ITEMS_AT_ONCE);
    root.querySelector(".items").replaceChildren(...page.map((each) => card(...each, language)));
    for (const pager of root.querySelectorAll(".pager")) {
      const [previous, position, next] = pager.children;
      position.value = found.length
        ? `Items ${start + 1}–${start + page.length} of ${found.length}`
        : "No output matches";
      previous.disabled = start === 0;
      next.disabled = start + page.length >= found.length;
    }
  }

  // The view is kept in the history entry, so that Back and a reload return to it.
  function move(from) {
    show(from);
    const view = { start, values: filters.map((filter) => filter.value) };
    history.replaceState({ ...history.state, [root.id]: view }, "");
  }

  root.querySelector(".filters").addEventListener("input", () => move(0));
  for (const button of root.querySelectorAll(".pager button")) {
    button.addEventListener("click", () => {
      move(start + ITEMS_AT_ONCE * button.value);
      if (button.closest(".below")) root.querySelector(".pager").scrollIntoView();
    });
  }

  const best = (item) => item.outputs.filter((each) => isChosen(each.system)).slice(0, SAMPLE_SYSTEMS);
  root.closest(".board").querySelector(".samples").append(
    ...items.slice(0, SAMPLE_ITEMS).map((item) => card(item, best(item), language)));

  const kept = history.state?.[root.id];
  kept?.values.forEach((value, n) => {
    filters[n].value = value;
    // The page may have been written anew since, without that choice.
    if (filters[n].selectedIndex < 0) filters[n].selectedIndex = 0;
  });
  show(kept?.start ?? 0);
}

for (const button of document.querySelectorAll(".sortable thead button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
document.querySelectorAll(".browser").forEach(startBrowser);
