// Keys and clicks. Each becomes an action on the selected facts, or else on one card.
import { act, ask, editor, hush, isBusy, send, undo, undoing, whenIdle } from "./actions.js";
import { CARDS, cards, current, isUndecided, moveOn, select, selected, step } from "./cards.js";

const KEYS = { y: "keep", d: "dismiss", e: "edit", p: "pin", m: "move", f: "forget" };
const FOR_MANY = ["keep", "dismiss", "move", "forget"];
let lastChecked;
let inOrder = Promise.resolve();

const idOf = (card) => card.dataset.id ?? card.dataset.message;
const factsIn = (element) => cards().filter((card) => card.dataset.id && element.contains(card));
const undecidedIn = (list) => factsIn(list).filter(isUndecided).map(idOf);

async function start(action, ids, card) {
  if (action === "edit") return editor(card);
  let fields = {};
  if (action === "move" || action === "forget") fields = await ask(action, ids);
  if (!fields) return;
  if (fields.project === "everywhere") fields.project = "";
  if (!card) select([...selected], false);
  else if (["keep", "dismiss", "forget"].includes(action) && ids[0] === idOf(card)) moveOn(card);
  act(action, ids, fields, card);
}

const COMMANDS = {
  undo,
  hush,
  unselect: () => select([...selected], false),
  selectAll: async (button) => select(JSON.parse((await send(button.dataset.ids)) ?? "[]").map(String), true),
};

document.addEventListener("click", (event) => {
  const { target } = event;
  const card = target.closest(CARDS);
  const link = target.closest("a[href]");
  if (link?.closest(".pages")) sessionStorage.ticked = JSON.stringify([...selected]);
  if (link && isBusy()) {
    event.preventDefault();
    whenIdle(() => (location = link.href));
  }
  if (target.matches("[data-select-page]")) select(undecidedIn(target.closest(".list")), target.checked);
  if (target.matches("[data-select]")) {
    const all = factsIn(document);
    const ends = [card, event.shiftKey && all.includes(lastChecked) ? lastChecked : card].map((one) => all.indexOf(one));
    select(all.slice(Math.min(...ends), Math.max(...ends) + 1).map(idOf), target.checked);
    lastChecked = card;
  }
  const button = target.closest("button");
  // By the second half of a double click, another button may be under the pointer.
  if (!button || event.detail > 1 || card?.ariaBusy) return;
  const { action, target: other } = button.dataset;
  if (button.dataset.do) COMMANDS[button.dataset.do](button);
  else if (action) start(action, card ? [other ?? idOf(card)] : [...selected], card);
});

document.addEventListener("change", ({ target }) => {
  if (target.matches(".filters select")) target.form.requestSubmit();
});

document.addEventListener("submit", (event) => {
  if (!isBusy() || event.target.closest("dialog, .editor")) return;
  event.preventDefault();
  whenIdle(() => event.target.submit());
});

// The ticks go along to the list's next page.
const ticked = JSON.parse(sessionStorage.ticked ?? "[]");
delete sessionStorage.ticked;
if (ticked.length) select(ticked, true);

function onKey(key) {
  const card = current();
  const action = KEYS[key];
  if (key === "/") document.querySelector("[type=search]").focus();
  else if (key === "j" || key === "k") step(document.activeElement.closest(CARDS), key === "j" ? 1 : -1);
  else if (!document.getElementById("selection")) return false; // read-only
  else if (key === "u") undo();
  else if (key === "Escape") selected.size ? COMMANDS.unselect() : hush();
  else if (key === "a") select(undecidedIn(card?.closest(".list") ?? document), true);
  else if (key === "x" && card?.dataset.id) {
    select([idOf(card)], !selected.has(idOf(card)));
    card.focus();
  } else if (selected.size && FOR_MANY.includes(action)) start(action, [...selected]);
  else if (action && card) {
    const button = card.querySelector(`:is([data-action="${action}"], [data-action="un${action}"]):not([data-target])`);
    if (button) start(button.dataset.action, [idOf(card)], card);
    else if (action === "keep") step(card, 1);
  } else return false;
  return true;
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.closest("input:not([type=checkbox]), textarea, select, dialog, .editor")) return;
  if (event.repeat && key !== "j" && key !== "k") return; // a key that is held acts once
  if (undoing && key.length === 1) {
    event.preventDefault();
    inOrder = inOrder.then(() => undoing).then(() => onKey(key));
  } else if (onKey(key)) event.preventDefault();
});

// After the browser's own jump to the message, which may be far longer than the screen.
addEventListener("load", () =>
  requestAnimationFrame(() => document.querySelector(":target mark")?.scrollIntoView({ block: "center" })),
);
// A page that the Back button brings from the browser's cache may be out of date.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
