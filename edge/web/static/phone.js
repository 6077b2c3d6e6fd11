// Sending a phone's picture of a stage micrometer.

import { send } from "./requests.js";

const form = document.getElementById("phone");
const input = form.querySelector("[type=file]");
const button = form.querySelector("button.primary");
const said = document.getElementById("said");

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  const [file] = input.files;
  const query = new URLSearchParams(new FormData(form));
  query.delete("csrf");
  query.set("file", file.name);
  button.disabled = true;
  Object.assign(said, { className: "note", textContent: form.dataset.working, hidden: false });
  try {
    location.assign((await send(input, `${form.action}?${query}`, file)).next);
  } catch (error) {
    Object.assign(said, { className: "note bad", textContent: error.message });
    said.scrollIntoView({ block: "nearest" });
    button.disabled = false;
  }
});
