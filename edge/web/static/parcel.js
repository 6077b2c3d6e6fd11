// Sending a parcel to the server, and showing what became of its slides.

import { ask, send } from "./requests.js";

const input = document.querySelector("[data-parcel]");
const receipts = document.getElementById("receipts");
const question = document.getElementById("unsealed");

// To `fetch`, a file on a stick that was pulled out looks like a server that is down.
async function isUnreadable(file, error) {
  const part = error.message === document.body.dataset.offline ? file : file.slice(0, 1);
  const reading = part.size ? part.stream().pipeTo(new WritableStream()) : file.arrayBuffer();
  return reading.then(() => false, () => true);
}

async function takeIn(file, query = "") {
  Object.assign(receipts, { className: "note", textContent: input.dataset.working });
  input.disabled = question.hidden = true;
  try {
    await ask(`${input.dataset.parcel}?size=${file.size}`); // Refused if the disk has no room.
    const { parts = "", unsealed } = await send(input, input.dataset.parcel + query, file);
    Object.assign(receipts, { className: "", innerHTML: parts });
    question.hidden = !unsealed;
    question.querySelector("button").onclick = () => takeIn(file, "?unsealed");
  } catch (error) {
    const message = (await isUnreadable(file, error)) ? input.dataset.unreadable : error.message;
    Object.assign(receipts, { className: "note bad", textContent: message });
  }
  input.disabled = false;
  input.value = "";
  receipts.scrollIntoView({ block: "nearest" });
}

input.addEventListener("change", () => input.files[0] && takeIn(input.files[0]));
