// Sends a card's action to the server, and puts the card that comes back in its place.
"use strict";

const CARDS = "[data-id], [data-message]";
const DONE = { keep: "Kept.", edit: "Saved.", move: "Moved.", restore: "Restored.", "keep-both": "Both stay." };
const toast = document.getElementById("toast");
let toastTimer;

function tell(message) {
  toast.textContent = message ?? "";
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (toast.textContent = ""), 5000);
}

function step(from, by) {
  const cards = [...document.querySelectorAll(CARDS)];
  cards[from ? cards.indexOf(from) + by : 0]?.focus();
}

async function change(card, fields) {
  const id = card.dataset.id ?? card.dataset.message;
  let response;
  try {
    response = await fetch("/change", { method: "POST", body: JSON.stringify({ id, ...fields }) });
  } catch {
    return tell("The server is not answering. Run abhimem doctor.");
  }
  const { body } = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) return tell((body.querySelector("#error") ?? body).textContent);
  const fresh = body.firstElementChild;
  const next = [...document.querySelectorAll(CARDS)].find((_, n, all) => all[n - 1] === card);
  if (fresh.dataset.id && fresh.dataset.id !== id) {
    document.querySelector(`[data-id="${fresh.dataset.id}"]`)?.remove();
  }
  if (fields.action === "keep-both") card.querySelectorAll(".change, .minor").forEach((part) => part.remove());
  fields.action === "keep-both" ? card.after(fresh) : card.replaceWith(fresh);
  (["keep", "forget"].includes(fields.action) && next ? next : fresh).focus();
  tell(DONE[fields.action]);
}

function askToForget(card) {
  const dialog = document.getElementById("forget");
  dialog.querySelector("blockquote").textContent = card.querySelector(".text, .said").textContent.slice(0, 300);
  dialog.returnValue = "";
  dialog.onclose = () => {
    dialog.querySelector("blockquote").textContent = "";
    if (dialog.returnValue === "yes") change(card, { action: "forget" });
  };
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("button");
  const card = button?.closest(CARDS);
  if (!card) return;
  const { action, open, target } = button.dataset;
  if (open) {
    const form = card.querySelector(`[data-form="${open}"]`);
    form.hidden = false;
    form.elements[0].focus();
  } else if (action === "forget") {
    askToForget(card);
  } else if (action) {
    change(card, target ? { action, id: target } : { action });
  }
});

document.addEventListener("submit", (event) => {
  const action = event.target.dataset.form;
  if (!action) return;
  event.preventDefault();
  change(event.target.closest(CARDS), { action, ...Object.fromEntries(new FormData(event.target)) });
});

document.addEventListener("reset", ({ target }) => {
  target.hidden = true;
  target.closest(CARDS).focus();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const form = target.closest("[data-form]");
  if (form && key === "Escape") return form.reset();
  if (form && key === "Enter" && target.matches("textarea") && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    return form.requestSubmit();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || target.closest("input, textarea, select, dialog")) return;
  const card = target.closest(CARDS);
  const button = card?.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (key === "/") document.querySelector("[type=search]").focus();
  else if (key === "j" || key === "k") step(card, key === "j" ? 1 : -1);
  else if (button) button.click();
  else return;
  event.preventDefault();
});

// Reviewed facts leave the list, so the next page starts that much earlier.
document.querySelector("[rel=next]")?.addEventListener("click", ({ target }) => {
  if (location.pathname !== "/") return;
  const waiting = document.querySelectorAll("[data-id]:not([data-reviewed])").length;
  target.search = `?offset=${Number(new URLSearchParams(location.search).get("offset")) + waiting}`;
});
