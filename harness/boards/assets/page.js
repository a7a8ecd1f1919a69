"use strict";

const ITEMS_AT_ONCE = 5;

// A cell without a key has no figure, and stays last in either direction.
function sortBy(header) {
  const body = header.closest("table").tBodies[0];
  const isText = header.matches(".system");
  const first = isText || header.matches(".rank") ? "ascending" : "descending";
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

// Children that are strings become text, never markup.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function startBrowser(root) {
  const { language, items } = JSON.parse(root.querySelector("script").textContent);
  const [search, system, verdict, previous, next] = root.querySelectorAll("[name]");
  const systems = [...system.options].slice(2);
  const isControl = (option) => "control" in option.dataset;
  if (systems.every(isControl)) system.value = "all";
  verdict.parentElement.hidden = !items.some((item) => item.outputs.some(([, , passes]) => passes !== null));
  let start = 0;

  const isChosen = (option) =>
    [option.value, "all"].includes(system.value) ||
    (system.value === "systems" && !isControl(option));

  function matching(item) {
    const holds = (text) => text.toLowerCase().includes(search.value.trim().toLowerCase());
    const whole = [item.id, item.prompt, ...item.references].some(holds);
    const lines = item.outputs
      .map(([text, note, passes], n) => ({ text, note, passes, option: systems[n] }))
      .filter((line) => isChosen(line.option) && (whole || holds(line.text)))
      .filter((line) => !verdict.value || verdict.value === String(line.passes));
    return { item, lines };
  }

  function card({ item, lines }) {
    const line = (name, text, note = "", passes = null) =>
      element("div", {},
        element("dt", { className: "muted" }, name),
        element("dd", {},
          element("span", { lang: language }, text), " ",
          element("small", { className: `passes-${passes}` }, note)));
    return element("article", {},
      element("h4", {}, element("span", { className: "muted" }, item.id), " ", item.prompt),
      element("dl", {},
        ...item.references.map((text) => line("reference", text)),
        ...lines.map((each) => line(each.option.text, each.text, each.note, each.passes))));
  }

  function show(from) {
    start = from;
    const found = items.map(matching).filter(({ lines }) => lines.length);
    const page = found.slice(start, start + ITEMS_AT_ONCE);
    root.querySelector(".items").replaceChildren(...page.map(card));
    root.querySelector("output").value = found.length
      ? `${start + 1}–${start + page.length} of ${found.length}`
      : "No output matches";
    previous.disabled = start === 0;
    next.disabled = start + page.length >= found.length;
  }

  root.querySelector(".filters").addEventListener("input", () => show(0));
  previous.addEventListener("click", () => show(start - ITEMS_AT_ONCE));
  next.addEventListener("click", () => show(start + ITEMS_AT_ONCE));
  show(0);
}

for (const button of document.querySelectorAll(".sortable thead button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}
document.querySelectorAll(".browser").forEach(startBrowser);
