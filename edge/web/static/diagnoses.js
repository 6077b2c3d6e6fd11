// Sending a table of known diagnoses: once to see what it would change, and again to enter it.

import { ask } from "./requests.js";

const input = document.querySelector("[data-table]");
const [plan, said] = ["plan", "table-said"].map((id) => document.getElementById(id));
let table;

function say(text, className = "note") {
  Object.assign(said, { className, textContent: text, hidden: !text });
  if (text) said.scrollIntoView({ block: "nearest" });
}

async function send(url, body) {
  input.disabled = true;
  plan.inert = true;
  say(input.dataset.working);
  try {
    body.append("table", await table);
    const { parts, next } = await (await ask(url, { method: "POST", body })).json();
    if (next) return location.assign(next);
    plan.innerHTML = parts;
    say("");
    plan.scrollIntoView({ block: "start" });
  } catch (error) {
    say(error instanceof DOMException ? input.dataset.unreadable : error.message, "note bad");
    plan.querySelectorAll("[name=pin]").forEach((pin) => (pin.value = ""));
  }
  input.disabled = false;
  plan.inert = false;
}

input.addEventListener("change", () => {
  const [file] = input.files;
  if (!file) return;
  input.value = "";
  plan.replaceChildren();
  if (file.size > input.dataset.limitMb * 1e6) return say(input.dataset.tooLarge, "note bad");
  // A copy, so that what is entered is what was shown, whatever becomes of the file.
  table = file.arrayBuffer().then((content) => new Blob([content]));
  send(input.dataset.table, new FormData());
});

plan.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!plan.inert) send(event.target.action, new FormData(event.target));
});
