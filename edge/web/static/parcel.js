// Sending a parcel to the server, and showing what became of its slides.

import { ask, send } from "./requests.js";

const input = document.querySelector("[data-parcel]");
const receipts = document.getElementById("receipts");

input.addEventListener("change", async () => {
  const [file] = input.files;
  if (!file) return;
  Object.assign(receipts, { className: "note", textContent: input.dataset.working });
  try {
    await ask(`${input.dataset.parcel}?size=${file.size}`); // Refused if the disk has no room.
    const { parts } = await send(input, input.dataset.parcel, file);
    Object.assign(receipts, { className: "", innerHTML: parts });
  } catch (error) {
    Object.assign(receipts, { className: "note bad", textContent: error.message });
  }
  input.value = "";
  receipts.scrollIntoView({ block: "nearest" });
});
