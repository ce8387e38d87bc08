import { Refused, byId, notify, options, request } from "./api.js";
import { draw } from "./sides.js";

const KEYS = {
  1: "first", a: "first", arrowleft: "first",
  2: "second", b: "second", arrowright: "second",
  t: "tie", "=": "tie", s: "skip", u: "undo",
};
// A request that hangs this long is sent again. The end page may wait for a search.
const PATIENCE = 30_000;

const key = options.get("key") ?? "";
const name = ["name", "PROLIFIC_PID", "workerId"].map((each) => options.get(each)).find(Boolean);
let token;
let shown;
let isBusy = true;

// Where the browser forbids storage, the study still works until the page is closed.
function stored(what, value) {
  const place = JSON.stringify(["pairlearn", key, name ?? null, what]);
  try {
    if (value === null) localStorage.removeItem(place);
    else if (value !== undefined) localStorage.setItem(place, JSON.stringify(value));
    return JSON.parse(localStorage.getItem(place));
  } catch {
    return value;
  }
}

async function call(path, secret, body) {
  return JSON.parse(await (await request(path, secret, { body, patience: PATIENCE })).text());
}

function show(next) {
  const isNew = next.number !== shown?.number || next.done;
  shown = next;
  for (const id of ["asking", "tie", "skip"]) byId(id).hidden = Boolean(next.done);
  byId("ending").hidden = !next.done;
  byId("undo").hidden = Boolean(next.closed);
  byId("undo").disabled = next.last === null;
  if (next.done) return showEnd(next);
  byId("prompt").textContent = next.prompt;
  Object.assign(byId("bar"), { max: next.total, value: next.answered });
  byId("count").textContent = `Question ${next.answered + 1} of ${next.total}`;
  if (!isNew) return; // audio plays on
  draw(byId("first").firstElementChild, next.first, next.second);
  draw(byId("second").firstElementChild, next.second, next.first);
  const parts = [...next.first.parts, ...next.second.parts];
  byId("sides").classList.toggle("wordy", parts.some(({ kind }) => kind === "text" || kind === "audio"));
  scrollTo(0, 0);
}

function showEnd(end) {
  for (const side of ["first", "second"]) byId(side).firstElementChild.replaceChildren();
  byId("prompt").textContent = end.closed && !end.answered ? "This study is closed" : "Thank you";
  const saved = end.answered === 1 ? "Your answer is saved." : `Your ${end.answered} answers are saved.`;
  byId("thanks").textContent = `${end.closed ? "The study has ended. " : ""}${end.answered ? saved : ""}`;
  byId("code").textContent = end.completion_code ?? "";
  byId("completion").hidden = !end.completion_code;
  byId("skipped").hidden = !end.skipped_too_many;
  byId("best").hidden = !end.best;
  if (end.best) draw(byId("best").lastElementChild, end.best, end.best);
}

// It is stored first, so that it is sent again after a reload.
async function send(change) {
  stored("unsent", change);
  try {
    await call(change.path, token, change.body);
  } catch (error) {
    if (error.status === 401) throw error;
    notify(`That was not recorded. ${error.message}`);
  }
  stored("unsent", null);
}

async function update(work) {
  byId("sides").ariaBusy = isBusy = true;
  try {
    await work();
    show(await call("question", token));
    byId("sides").ariaBusy = isBusy = false;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    if (error.status === 401) stored("token", null);
    byId("asking").hidden = true;
    byId("prompt").textContent = "The study cannot go on";
    notify(error.status === 401 ? "This link is incomplete, or is for another study." : error.message);
  }
}

function act(what) {
  if (isBusy || (what === "undo" ? shown.last === null || shown.closed : shown.done)) return;
  notify("");
  const undo = { path: "undo", body: { number: shown.last } };
  update(() => send(what === "undo" ? undo : { path: "answer", body: { number: shown.number, outcome: what } }));
}

async function join() {
  token = stored("token");
  if (token) return;
  // Stored first, so that a lost reply or a reload does not add a second person.
  const digits = [...crypto.getRandomValues(new Uint8Array(40))].map((byte) => (byte % 16).toString(16));
  const proposed = stored("proposed") ?? stored("proposed", digits.join(""));
  token = stored("token", (await call("respondents", key, { name, token: proposed })).token);
}

addEventListener("click", (event) => {
  const button = event.target.closest("button");
  // The second click of a double one would answer the next question unseen.
  if (event.pointerType === "mouse" && event.detail > 1) return;
  if (button) return act(button.dataset.outcome ?? button.id);
  const side = event.target.closest("#sides .side");
  if (side && !event.target.closest("audio") && getSelection().isCollapsed) act(side.id);
});

addEventListener("keydown", (event) => {
  const what = KEYS[event.key.toLowerCase()];
  const isForOthers = event.ctrlKey || event.metaKey || event.altKey || event.target.closest("audio");
  if (typeof what !== "string" || isForOthers) return;
  event.preventDefault();
  if (!event.repeat) act(what);
});

// Another tab has answered.
addEventListener("storage", (event) => event.newValue === null && !isBusy && update(() => {}));

update(async () => {
  // Two tabs that open at once are one person. Locks exist only over HTTPS and on this machine.
  await (navigator.locks?.request("pairlearn", join) ?? join());
  const unsent = stored("unsent");
  if (unsent) await send(unsent);
});
