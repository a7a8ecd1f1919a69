"use strict";

const byId = (id) => document.getElementById(id);
const invite = location.hash.slice(1).replace(/[^\w-]/g, "");
let study, progress, values, secret, busy;

// Every text reaches the page through `textContent`, so a joke that holds HTML stays text.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function remembered(value) {
  try {
    if (value) localStorage.setItem(study.id, value);
    return localStorage.getItem(study.id);
  } catch {
    return value; // Storage is blocked, so the rater is known until the tab is reloaded.
  }
}

async function call(path, body) {
  const reply = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", "X-Invite": invite, Authorization: `Bearer ${secret}` },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(30000),
  });
  const content = await reply.json();
  if (!reply.ok) throw { status: reply.status, detail: content.detail };
  return content;
}

// One request at a time, and the page moves on only once the server has stored the answer.
async function attempt(action) {
  if (busy) return;
  busy = true;
  try {
    await action();
    byId("problem").hidden = true;
  } catch (error) {
    if (error.status === 401) return showOnly("welcome");
    if (progress) show(progress, isFlagged());
    byId("problem").textContent = error.detail ?? "The server did not answer. Try again in a moment.";
    byId("problem").hidden = false;
    scrollTo(0, 0);
  } finally {
    busy = false;
  }
}

function showOnly(...ids) {
  for (const part of document.querySelectorAll("main > [id]")) part.hidden = !ids.includes(part.id);
  if (ids.includes("welcome")) byId("welcome").querySelector("select, button").focus({ preventScroll: true });
}

function show(next, flagged = false) {
  progress = next;
  values = {};
  const { item, done, last, rater } = progress;
  showOnly("status", "tools", ...(item ? ["card", "questions"] : ["finished"]));
  Object.assign(byId("bar"), { max: study.total, value: done });
  byId("count").textContent = `${done} of ${study.total}`;
  byId("pseudonym").textContent = rater;
  byId("undo").disabled = !last;
  byId("skip").disabled = byId("offensive").disabled = !item;
  byId("offensive").ariaPressed = flagged;
  for (const part of ["context", "text", "rival"]) byId(part).textContent = item?.[part] ?? "";
  if (item?.rival) [byId("text").dataset.mark, byId("rival").dataset.mark] = "AB";
  byId("questions").replaceChildren(...Object.entries(study.questions).map(question));
  byId(item ? "card" : "finished").focus({ preventScroll: true });
  scrollTo(0, 0);
  passTurn();
}

// The digits have their own keys, and 10 has X.
const hasKey = ({ value }) => value > -10 && value <= 10;

function question([name, wording]) {
  const group = make("fieldset", { name }, make("legend", { textContent: wording }));
  if (!study.options.every(hasKey)) return make("form", {}, typed(group));
  for (const { value, label } of study.options) {
    const key = study.worded ? label[0].toLowerCase() : value === 10 ? "x" : String(value);
    const face = study.worded ? label : String(value);
    const button = make("button", { textContent: face, value, ariaPressed: false });
    if (key !== face.toLowerCase() && (study.worded || value === 10)) {
      button.append(" ", make("kbd", { textContent: key.toUpperCase() }));
    }
    if (label && !study.worded) button.append(make("small", { textContent: label }));
    button.dataset.key = key;
    button.onclick = once(() => {
      for (const other of group.elements) other.ariaPressed = other === button;
      choose(name, value);
    });
    group.append(button);
  }
  return group;
}

// A long scale is typed. The browser checks the range before the form is submitted.
function typed(group) {
  const [min, max] = [study.options[0].value, study.options.at(-1).value];
  const hint = `${min} to ${max} (best)`;
  const field = make("input", { type: "number", min, max, required: true, placeholder: hint, ariaLabel: hint });
  group.append(field, make("button", { textContent: "Next" }));
  return group;
}

// The second click of a double click would answer for a joke that nobody has read.
const once = (action) => (event) => event.detail > 1 || busy || action();
const isFlagged = () => byId("offensive").ariaPressed === "true";

function choose(name, value) {
  values[name] = value;
  if (!passTurn()) send(values);
}

function passTurn() {
  const groups = [...document.querySelectorAll("#questions fieldset")];
  const turn = groups.find((group) => !(group.name in values));
  for (const group of groups) group.classList.toggle("turn", group === turn);
  turn?.querySelector("input")?.focus();
  if (turn !== groups[0]) turn?.scrollIntoView({ block: "nearest" });
  return turn;
}

function send(values) {
  const body = { code: progress.item.code, values, offensive: isFlagged() };
  attempt(async () => show(await call("answer", body)));
}

byId("skip").onclick = once(() => send({}));
byId("offensive").onclick = () => (byId("offensive").ariaPressed = !isFlagged());
byId("undo").onclick = () => {
  if (Object.keys(values).length && !busy) return show(progress, isFlagged());
  attempt(async () => show(await call("undo", { code: progress.last })));
};

byId("questions").onsubmit = (event) => {
  event.preventDefault();
  choose(event.target.firstChild.name, event.target.querySelector("input").valueAsNumber);
};

byId("welcome").onsubmit = (event) => {
  event.preventDefault();
  const about = Object.fromEntries([...new FormData(event.target)].filter(([, answer]) => answer));
  attempt(async () => {
    secret = remembered((await call("join", { consent: true, about })).secret);
    show(await call("next"));
  });
};

let minus = "";
document.onkeydown = (event) => {
  if (byId("tools").hidden || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  // On a Russian layout, or the number row of a French one, the key's place stands for its sign.
  const place = /^Digit|^Key/.test(event.code) ? event.code.at(-1) : "";
  const hasMinus = study.options[0].value < 0;
  const sign = /^[a-z\d]$/i.test(event.key) || (hasMinus && event.key === "-") ? event.key : place;
  const key = minus + sign.toLowerCase();
  if (sign) minus = sign === "-" ? sign : "";
  const answers = [...document.querySelectorAll("#questions:not([hidden]) .turn button")];
  const tool = { u: "undo", o: "offensive", s: "skip" }[sign.toLowerCase()];
  const button = answers.find((answer) => answer.dataset.key === key) ?? byId(tool);
  if (button) event.preventDefault();
  button?.click();
};

attempt(async () => {
  study = await call("study");
  secret = remembered();
  byId("consent").textContent = study.consent;
  byId("length").textContent = `There are ${study.total} to rate. You can come back later in this browser.`;
  for (const [name, [wording, answers]] of Object.entries(study.about)) {
    const options = [new Option("I would rather not say", ""), ...answers.map((answer) => new Option(answer))];
    byId("about").append(make("label", { textContent: wording }, make("select", { name }, ...options)));
  }
  byId("text").lang = byId("rival").lang = study.language;
  byId("context").lang = study.task === "wordplay" ? "en" : study.language;
  byId("context").classList.toggle("opening", study.task === "punchline");
  const mark = { topical_ru: "Topic", wordplay: "Source" }[study.task];
  if (mark) byId("context").dataset.mark = mark;
  if (secret) show(await call("next"));
  else showOnly("welcome");
});
