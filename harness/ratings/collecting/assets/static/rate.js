// The page's flow: consent, then one text after another. Every text reaches the page through
// `textContent`, so a joke that holds HTML stays text.

import { call, join, settings } from "./api.js";
import { Draft } from "./draft.js";
import { buttonFor, forgetTyped } from "./keyboard.js";

// Nobody reads a joke so fast. A press within this time was meant for the screen before.
const PAUSE_MS = 500;

const { words, total } = settings;
const PROBLEMS = {
  400: words.changed,
  403: words.invitation,
  409: words.full,
  412: words.changed,
  503: words.not_saved,
};

const byId = (id) => document.getElementById(id);
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const questions = all("#questions fieldset");
const numberField = document.querySelector("#questions input");
const takesOnePress = questions.length === 1 && !numberField;

let progress = {}; // The server's last word: the rater, how many are done, and the item to show.
let draft = new Draft();
let isSaving = false;
let isPaused = false;

// Drawing

const unanswered = () => questions.filter((question) => !(question.name in draft.values));
// The question that the keys answer. A lone question can be answered again.
const questionInTurn = () => (questions.length === 1 ? questions[0] : unanswered()[0]);

function showOnly(...ids) {
  for (const part of all("main > [id]")) part.hidden = !ids.includes(part.id);
  // Never a button, which Space would press where the rater meant to scroll.
  byId(ids[0]).focus({ preventScroll: true });
}

function showProblem(message) {
  Object.assign(byId("problem"), { textContent: message, hidden: !message });
  byId("problem").scrollIntoView({ block: "nearest" });
}

function showProgress(latest) {
  progress = latest;
  const { rater, item, done, repeated } = progress;
  draft = new Draft(rater, item?.code);
  forgetTyped();
  byId("bar").value = done;
  byId("count").textContent = words.count.replace("{done}", done).replace("{total}", total);
  byId("pseudonym").textContent = rater;
  for (const part of ["context", "text", "rival"]) byId(part).textContent = item?.[part] ?? "";
  if (numberField) numberField.value = draft.values[questions[0].name] ?? "";
  showOnly(...(item ? ["card", "questions"] : ["finished"]), "status", "tools");
  for (const part of [window, byId("card"), byId("questions")]) part.scrollTo(0, 0);
  if (repeated) showProblem(words.already_saved);
  pause();
}

function pause() {
  isPaused = true;
  setTimeout(() => {
    isPaused = false;
    drawControls();
    numberField?.focus();
  }, PAUSE_MS);
}

function drawControls() {
  const { item, last } = progress;
  const isLocked = isSaving || isPaused;
  for (const question of questions) {
    question.disabled = isLocked;
    question.classList.toggle("turn", question === questionInTurn());
    for (const button of all("button", question)) {
      button.ariaPressed = Number(button.value) === draft.values[question.name];
    }
  }
  for (const id of ["save", "skip", "offensive"]) byId(id).disabled = isLocked || !item;
  byId("undo").disabled = isLocked || !(last || draft.canUndo);
  byId("agree").disabled = isLocked;
  byId("save").hidden = !item || (takesOnePress && (draft.isEmpty || isSaving));
  byId("offensive").ariaPressed = Boolean(item?.offensive);
  byId("saving").textContent = isSaving ? words.saving : "";
}

// Requests

// One at a time, and the page moves on only once the server has stored the answer.
async function advance(request) {
  isSaving = true;
  showProblem("");
  drawControls();
  try {
    await request().then(showProgress, askConsentIfUnknown);
  } catch (error) {
    showProblem(PROBLEMS[error.status] ?? words.no_reply);
  }
  isSaving = false;
  drawControls();
}

async function askConsentIfUnknown(error) {
  if (error.status !== 401) throw error;
  byId("consent").textContent = (await call("study")).consent;
  showOnly("welcome");
}

function send(values) {
  const { code, offensive } = progress.item;
  advance(() => call("answer", { code, offensive, values }));
}

// Tells the server of a flag or a first answer at once, since the rater may leave before saving.
function begin() {
  const { code, offensive } = progress.item;
  call("begin", { code, offensive }).catch(() => {}); // If it fails, the answer says the same.
}

// What the rater does

function agree() {
  const told = all("#welcome select").filter((field) => field.value);
  const about = Object.fromEntries(told.map((field) => [field.name, field.value]));
  advance(() => join(about).then(() => call("next")));
}

function choose(button, { mayGoOn = false } = {}) {
  const question = button.closest("fieldset");
  if (draft.isEmpty && !takesOnePress) begin();
  draft.set(question.name, Number(button.value));
  if (takesOnePress && !mayGoOn) return save();
  showProblem("");
  drawControls();
  if (question === questions.at(-1)) return pointOutMissed();
  const next = unanswered().find((other) => questions.indexOf(other) > questions.indexOf(question));
  next?.scrollIntoView({ block: "nearest" });
}

function pointOutMissed() {
  const [missed] = unanswered();
  if (!missed) return;
  showProblem(`${words.missed} ${missed.querySelector("legend").textContent}`);
  missed.scrollIntoView({ block: "nearest" });
}

function save() {
  if (numberField) {
    if (!numberField.validity.valid) return showProblem(byId("range").textContent.trim());
    draft.set(questions[0].name, numberField.valueAsNumber);
  }
  if (unanswered().length) pointOutMissed();
  else send(draft.values);
}

// It takes back the last press on this text, and with none left, the answer to the text before.
function undo() {
  if (!draft.canUndo) return advance(() => call("undo", { code: progress.last }));
  draft.undo();
  showProblem("");
  drawControls();
  questionInTurn()?.scrollIntoView({ block: "nearest" });
}

function toggleFlag() {
  progress.item.offensive = !progress.item.offensive;
  begin();
  drawControls();
}

function onKey(event) {
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (isShortcut || event.repeat || byId("tools").hidden || isSaving || isPaused) return;
  if (event.key === "Enter" && !event.target.matches("button")) return byId("save").click();
  const question = progress.item && questionInTurn();
  const answers = question ? all("button", question) : [];
  const { button, mayGoOn } = buttonFor(event, [...answers, ...all("#tools [data-key]")]);
  if (!button) return;
  event.preventDefault();
  if (answers.includes(button)) choose(button, { mayGoOn });
  else button.click();
}

// A button that was clicked gives the focus back, or Enter and Space would press it again.
function onClick(button, action) {
  button.addEventListener("click", (event) => {
    if (event.detail) (numberField ?? byId("card")).focus({ preventScroll: true });
    action(button);
  });
}

onClick(byId("agree"), agree);
onClick(byId("save"), save);
onClick(byId("undo"), undo);
onClick(byId("offensive"), toggleFlag);
onClick(byId("skip"), () => send({}));
for (const button of all("#questions button")) onClick(button, choose);
addEventListener("keydown", onKey);
// A link that differs only in its invite does not load the page again by itself.
addEventListener("hashchange", () => location.reload());

advance(() => call("next"));
