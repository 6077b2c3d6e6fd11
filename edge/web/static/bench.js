// What every page does: keyboard shortcuts, the PIN pad, barcodes, and sending each form once.

const each = (selector, act) => document.querySelectorAll(selector).forEach(act);

addEventListener("keydown", (event) => {
  const typing = event.target.closest("input:not([type=checkbox]), textarea, select");
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const control = [...document.querySelectorAll("[data-key]")].find((element) =>
    element.dataset.key.toLowerCase().split(" ").includes(event.key.toLowerCase()),
  );
  if (control) {
    event.preventDefault();
    // A key held down must not label cells that the reviewer has not seen.
    if (!(event.repeat && control.type === "submit")) control.click();
  } else if (event.key.length === 1 && event.key !== " ") {
    // A barcode reader types wherever the focus is.
    document.querySelector("[data-barcode]")?.focus();
  }
});

each("[data-digit]", (key) =>
  key.addEventListener("click", () => {
    const pin = key.form.elements.pin;
    pin.value = key.dataset.digit && pin.value + key.dataset.digit;
  }),
);
// A browser closes a dialog by itself only for a form that lies within it.
each("dialog [formmethod=dialog]", (button) =>
  button.addEventListener("click", () => button.closest("dialog").close()),
);
each("[data-print]", (button) => button.addEventListener("click", () => print()));
each("[data-open]", (button) =>
  button.addEventListener("click", () => document.getElementById(button.dataset.open).showModal()),
);

addEventListener("submit", (event) => {
  const { target: form, submitter } = event;
  const stays = submitter?.formMethod === "dialog" || submitter?.hasAttribute("data-download");
  if (form.method !== "post" || stays) return;
  if (form.ariaBusy) event.preventDefault();
  form.ariaBusy = "true";
});
addEventListener("pageshow", () => each("form", (form) => (form.ariaBusy = null)));
