// Sending the chosen images, one by one.

import { ask, pause, send } from "./requests.js";

const scan = document.querySelector(".scan");
const input = scan.querySelector("[data-upload]");
const part = (id) => document.getElementById(id);

let waiting = 0;
let queue = Promise.resolve();

function countWaiting(change) {
  waiting += change;
  scan.querySelector("[data-open=finish]").disabled = waiting > 0;
}

// A file that cannot be delivered is reported instead, and Finish waits until the server knows.
async function deliver(file, replaces, said) {
  const query = new URLSearchParams({ name: file.name, size: file.size, ...(replaces && { replaces }) });
  let answer = await send(input, `${input.dataset.upload}?${query}`, file).catch(() => null);
  while (!answer) {
    try {
      answer = await (await ask(`${input.dataset.upload}/unsent?${query}`, { method: "POST" })).json();
    } catch (error) {
      said.textContent = `✕ ${input.dataset.failed} ${error.message}`;
      await pause(2000);
    }
  }
  return answer;
}

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const unread = make("ul", { className: "log", id: "unread" });

function showUnread({ sources, message, action }) {
  // Left alone while unchanged, or a file being chosen would lose its input.
  if (unread.dataset.sources === JSON.stringify(sources)) return;
  unread.dataset.sources = JSON.stringify(sources);
  const rows = sources.map((source) => {
    const chooser = make("input", { type: "file", accept: input.accept });
    chooser.addEventListener("change", () => {
      if (chooser.files.length) enqueue(chooser.files[0], source);
      chooser.value = "";
    });
    const button = make("label", { className: "button file", textContent: action });
    button.append(chooser);
    const row = make("li", { className: "failed" });
    row.append(make("bdi", { textContent: source }), make("span", { textContent: message }), button);
    return row;
  });
  unread.replaceChildren(...rows);
  if (rows.length) part("uploads").before(unread);
  else unread.remove();
}

function enqueue(file, replaces) {
  const [row, name, said] = ["li", "bdi", "span"].map((tag) => document.createElement(tag));
  name.textContent = file.name;
  said.textContent = input.dataset.waiting;
  row.append(name, said);
  part("uploads").append(row);
  countWaiting(1);
  queue = queue.then(async () => {
    const { screened, message } = await deliver(file, replaces, said);
    said.textContent = `${screened ? "✓" : "✕"} ${message}`;
    row.classList.toggle("failed", !screened);
    if (!screened) part("uploads").prepend(row);
    countWaiting(-1);
  });
}

input?.addEventListener("change", () => {
  [...input.files].forEach((file) => enqueue(file));
  input.value = "";
});
addEventListener("beforeunload", (event) => waiting && event.preventDefault());
scan.addEventListener("status", ({ detail }) => detail.unread && showUnread(detail.unread));
