// The cards on the page: which has the focus, which are selected, and bringing them up to date.
export const CARDS = "[data-id], [data-message]";
export const selected = new Set();
const asServed = new WeakMap();

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const slotOf = (id) => document.querySelector(`[data-id="${id}"], [data-gone="${id}"]`);
const remember = () => all("[data-id]").forEach((card) => asServed.set(card, card.outerHTML));
remember();

export const cards = () => all(CARDS);
export const slots = () => all("[data-id], [data-gone]").map((slot) => slot.dataset.id ?? slot.dataset.gone);

export const isUndecided = (card) => !card.matches("[data-left], [aria-busy]");

/** The one with the focus, or else the first in sight that waits. */
export function current() {
  const inSight = (card) => card.getBoundingClientRect().top >= 0 && isUndecided(card);
  return document.activeElement.closest(CARDS) ?? cards().find(inSight);
}

export function step(from, by) {
  (from ? cards()[cards().indexOf(from) + by] : (current() ?? cards()[0]))?.focus();
}

/** After a decision, so that the next key can't fall on a card that was decided. */
export function moveOn(from) {
  const waiting = cards().filter((card) => card === from || isUndecided(card));
  const [before, after] = [-1, 1].map((by) => waiting[waiting.indexOf(from) + by]);
  const next = after ?? (before?.parentElement === from.parentElement ? before : undefined);
  next ? next.focus() : document.activeElement.blur();
}

export function select(ids, isOn) {
  for (const id of ids) isOn ? selected.add(id) : selected.delete(id);
  for (const box of all("[data-select]")) box.checked = selected.has(box.closest(CARDS).dataset.id);
  for (const box of all("[data-select-page]")) {
    const boxes = all(":not([data-left]) > [data-select]", box.closest(".list"));
    box.checked = boxes.length > 0 && boxes.every((one) => one.checked);
  }
  const bar = document.getElementById("selection");
  bar.hidden = !selected.size;
  bar.querySelector("strong").textContent = `${selected.size} selected`;
}

/** Keeps a place for a fact that has come into use beside another. */
export function makeRoom(id, beside) {
  if (!slotOf(id) && slotOf(beside)) slotOf(beside).after(placeholder(id));
}

export const focus = (id) => slotOf(id)?.focus();

/** Shows each card as `page` has it. One that has gone leaves its place, for an undo. */
export function update(page) {
  const fresh = new Map(all("[data-id]", page).map((card) => [card.dataset.id, card]));
  const hasHistory = document.querySelector("main[data-history]");
  for (const id of slots()) {
    const [old, card] = [slotOf(id), fresh.get(id)];
    const hasGone = !card || (card.matches('[data-status="dismissed"]:not([data-outdated])') && !hasHistory);
    old.ariaBusy = null;
    if (hasGone ? old.dataset.gone : asServed.get(old) === card.outerHTML || old.querySelector(".editor")) continue;
    const hadFocus = old.contains(document.activeElement);
    if (hasGone) selected.delete(id);
    else asServed.set(card, card.outerHTML);
    old.replaceWith(hasGone ? placeholder(id) : card);
    if (hadFocus) card?.focus({ preventScroll: true });
  }
  for (const count of all("[data-count]")) {
    count.textContent = page.querySelector(`[data-count="${count.dataset.count}"]`)?.textContent ?? "0";
  }
  select([], true);
}

export function replaceAll(page) {
  const focused = document.activeElement.closest("[data-id]")?.dataset.id;
  document.querySelector("main").replaceWith(page.querySelector("main"));
  remember();
  select([], true);
  slotOf(focused) ? focus(focused) : scrollTo(0, 0);
}

function placeholder(id) {
  const slot = Object.assign(document.createElement("div"), { hidden: true });
  slot.dataset.gone = id;
  return slot;
}
