// Talking to the server. Actions go one at a time and in order, however fast the keys come.
import { focus, makeRoom, replaceAll, select, slots, update } from "./cards.js";

const FORGOTTEN = "forgotten"; // in a step's place
const toast = document.getElementById("toast");
let queue = Promise.resolve();
let waiting = 0;
let isListStale = false;
let toFocus;

const parse = (html) => new DOMParser().parseFromString(html, "text/html");
// The steps to undo belong to the tab, and outlast a change of view.
const steps = () => JSON.parse(sessionStorage.steps ?? "[]");
const saveSteps = (list) => (sessionStorage.steps = JSON.stringify(list.slice(-200)));

function tell(message, canUndo = false) {
  toast.querySelector("p").textContent = message.replaceAll("`", "");
  toast.querySelector("[data-do=undo]").hidden = !canUndo;
  toast.querySelector("[data-do=hush]").hidden = !message;
}

export const hush = () => tell("");

/** The reply's text. On a failure it says why, and gives `refused` if the server meant it. */
export async function send(address, fields, refused) {
  let response;
  try {
    response = await fetch(address, fields && { method: "POST", body: JSON.stringify(fields) });
  } catch {
    return tell("The server is not answering. Run `abhimem install` to start it, and then try again.");
  }
  const text = await response.text();
  if (response.ok) return text;
  if (response.status === 401) return tell("You are signed out. Run `abhimem ui`.");
  tell(parse(text).querySelector("#error")?.textContent ?? text);
  if (response.status === 400) refused?.();
}

function inTurn(task) {
  waiting += 1;
  document.body.dataset.busy = "";
  const done = () => --waiting || (delete document.body.dataset.busy, refresh());
  return (queue = queue.then(task).catch(reportError).then(done).catch(reportError));
}

/** Leaving the view must wait, or the actions in the queue would be lost, and their undo too. */
export function whenIdle(go) {
  if (!waiting) return go();
  tell("Working…");
  queue.then(() => whenIdle(go));
}

export const isBusy = () => waiting > 0;
addEventListener("beforeunload", (event) => waiting && event.preventDefault());

function isEmptied(list) {
  if (list.querySelector("[data-id]:not([data-left])")) return false;
  return list.querySelector("[data-id]") ? list.querySelector("[rel=next]") : list.querySelector("[data-gone]");
}

async function refresh() {
  const address = new URL(location);
  const shown = slots();
  const isEditing = document.querySelector(".editor");
  if ((!isListStale || isEditing) && shown.length) {
    address.searchParams.set("shown", shown);
    const html = await send(address);
    if (waiting) return; // it is out of date already
    if (html) update(parse(html));
    // A list that was emptied fills up with what was on its next page.
    isListStale ||= [...document.querySelectorAll(".list")].some(isEmptied);
  }
  if (isListStale && !isEditing) {
    const html = await send(location.href);
    if (html) replaceAll(parse(html));
    isListStale = false;
  }
  for (const card of document.querySelectorAll("[aria-busy]")) card.ariaBusy = null;
  if (toFocus) focus(toFocus);
  toFocus = undefined;
}

export function act(action, ids, fields, card) {
  if (card) card.ariaBusy = "true";
  else tell("Working…");
  inTurn(async () => {
    const text = await send("/act", { ...fields, action, ids: ids.join() });
    if (!text) return card ? (toFocus ??= card.dataset.id) : select(ids, true);
    const { message, step, show } = JSON.parse(text);
    saveSteps([...steps(), step ?? FORGOTTEN]);
    tell(message, Boolean(step));
    if (action === "edit") closeEditor(card);
    if (card?.dataset.message) card.remove();
    if (card?.dataset.id) show.forEach((id) => makeRoom(id, card.dataset.id));
    else if (action === "forget" && show.length) isListStale = true;
  });
}

/** Until an undo shows, the next key could fall on the wrong card. So it waits for this. */
export let undoing;

export function undo() {
  const done = (undoing = inTurn(undoLast).then(() => undoing === done && (undoing = undefined)));
}

async function undoLast() {
  const step = steps().at(-1);
  const drop = () => saveSteps(steps().slice(0, -1));
  if (!step) return tell("There is nothing to undo.");
  if (step === FORGOTTEN) {
    drop();
    return tell("Forget erases for good, so that can't be undone.");
  }
  const text = await send("/undo", { step }, drop);
  if (!text) return;
  const { message, show } = JSON.parse(text);
  drop();
  tell(message);
  const shown = new Set(slots());
  isListStale ||= !show.every((id) => shown.has(String(id)));
  if (show.length < 3) toFocus = show[0];
}

/** What the person chose in the dialog for "move" or "forget", unless they cancelled. */
export async function ask(action, ids) {
  const dialog = document.getElementById(action);
  if (action === "forget") {
    await queue;
    const html = await send("/to-forget", { ids: ids.join() });
    if (!html || dialog.open) return;
    dialog.replaceChildren(parse(html).querySelector("form"));
  }
  const form = dialog.querySelector("form");
  form.reset();
  dialog.returnValue = "";
  dialog.showModal();
  await new Promise((resolve) => (dialog.onclose = resolve));
  const fields = Object.fromEntries(new FormData(form));
  if (action === "forget") dialog.replaceChildren();
  return dialog.returnValue === "yes" ? fields : undefined;
}

export function editor(card) {
  if (card.querySelector(".editor")) return card.querySelector("textarea").focus();
  const form = document.getElementById("editor").content.firstElementChild.cloneNode(true);
  const { text, category } = form.elements;
  text.value = card.querySelector(".text").textContent;
  // A memory from the original abhimem may have categories of its own.
  if (![...category].some((one) => one.value === card.dataset.category)) category.add(new Option(card.dataset.category));
  category.value = card.dataset.category;
  form.onreset = () => closeEditor(card);
  form.onsubmit = (event) => {
    event.preventDefault();
    if (!card.ariaBusy) act("edit", [card.dataset.id], Object.fromEntries(new FormData(form)), card);
  };
  form.onkeydown = (event) => {
    if (event.key === "Escape") closeEditor(card);
    if (event.key !== "Enter" || event.target !== text || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    form.requestSubmit();
  };
  card.append(form);
  text.focus();
}

function closeEditor(card) {
  card.querySelector(".editor")?.remove();
  card.focus({ preventScroll: true });
}
