// What every page does: keyboard shortcuts, the PIN pad, barcodes, and sending each form once.

import "./keys.js";

const each = (selector, act) => document.querySelectorAll(selector).forEach(act);

addEventListener("click", ({ target }) => {
  const key = target.closest("[data-digit]");
  const pin = key?.form.elements.pin;
  if (pin) pin.value = key.dataset.digit && pin.value + key.dataset.digit;
});
// A browser closes a dialog by itself only for a form that lies within it.
each("dialog [formmethod=dialog]", (button) =>
  button.addEventListener("click", () => button.closest("dialog").close()),
);
each("[data-print]", (button) => button.addEventListener("click", () => print()));
addEventListener("click", ({ target }) => {
  const button = target.closest("[data-open]");
  if (button) document.getElementById(button.dataset.open).showModal();
});
// Such a link leaves by way of an address that keeps what was typed, however little that is.
each("[data-keep-form]", (link) =>
  link.addEventListener("click", (event) => {
    event.preventDefault();
    const form = link.closest("form");
    const action = form.action;
    form.action = link.dataset.keepForm;
    form.submit();
    form.action = action;
  }),
);
// A barcode that is scanned takes the place of the one that a form came back with.
each("[data-barcode][autofocus]", (input) => input.select());

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const stays = submitter?.formMethod === "dialog" || submitter?.hasAttribute("data-download");
  if (form.method !== "post" || stays || event.defaultPrevented) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => each("form", (form) => (form.ariaBusy = null)));
