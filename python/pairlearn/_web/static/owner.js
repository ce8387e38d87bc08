import { Refused, byId, notify, options, pause, request } from "./api.js";

const INTERVAL = 2000;

const key = options.get("key") ?? "";
const drawn = new Map();
let latest = 0;

// The server escapes users' text, and the page's policy would run no script in it anyway.
function redraw(text) {
  const parts = [...new DOMParser().parseFromString(text, "text/html").body.children];
  if (!drawn.size) byId("overview").replaceChildren();
  for (const part of parts) {
    const [old, html] = [byId(part.id), part.outerHTML];
    if (drawn.get(part.id) === html) continue;
    drawn.set(part.id, html);
    if (old) replace(old, part);
    else byId("overview").append(part);
  }
}

// Keeps how far its tables were scrolled, and the focus on the same row's button.
function replace(old, part) {
  const scrolled = [...old.querySelectorAll(".scrolls")].map((each) => [each.scrollLeft, each.scrollTop]);
  const focused = old.contains(document.activeElement) ? document.activeElement.dataset.body : null;
  old.replaceWith(part);
  part.querySelectorAll(".scrolls").forEach((each, at) => each.scrollTo(...(scrolled[at] ?? [0, 0])));
  const buttons = [...part.querySelectorAll("button")];
  buttons.find((each) => each.dataset.body === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const turn = ++latest;
  const text = await (await request("overview", key)).text();
  if (turn === latest) redraw(text);
}

// Resolves to whether it was done.
async function attempt(work) {
  try {
    await work();
    return true;
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    notify(error.status === 401 ? "This link is incomplete, or is not the owner's." : error.message);
    return false;
  }
}

async function change(action, body) {
  notify("");
  const isDone = await attempt(() => request(action, key, { body }));
  attempt(refresh);
  return isDone;
}

async function download(path) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await request(path, key));
  link.download = "answers.csv";
  link.click();
}

function newItem(form) {
  const fields = [...form.querySelectorAll("[data-column]")];
  const attributes = Object.fromEntries(fields.map((each) => [each.dataset.column, each.value]));
  return { label: byId("new-label").value, attributes };
}

addEventListener("click", ({ target }) => {
  const { action, body, download: path } = target.closest("button")?.dataset ?? {};
  if (action) change(action, JSON.parse(body ?? "{}"));
  if (path) attempt(() => download(path));
});

addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const { action } = form.dataset;
  const body = action ? Object.fromEntries(new FormData(form)) : newItem(form);
  if (await change(action ?? "add", body)) form.reset();
});

async function keepFresh() {
  while (await attempt(refresh)) {
    do await pause(INTERVAL);
    while (document.hidden);
  }
}

keepFresh();
