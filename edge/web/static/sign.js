// A form for signing outlives a trip to the cells, an expired login and a stopped server.

import { keep, recall } from "./kept.js";
import { ask } from "./requests.js";

const form = document.querySelector("form.sign");
const NEVER_KEPT = ["pin", "csrf", "version", "amends", "despite_marks"];

function keepDraft() {
  const key = `draft ${form.dataset.draft}`;
  const fields = [...form.elements].filter(({ name }) => name && !NEVER_KEPT.includes(name));
  const save = () => keep(key, [...new FormData(form)].filter(([name]) => !NEVER_KEPT.includes(name)));
  const draft = recall(key);
  if ("refused" in form.dataset) save();
  else if (draft) {
    for (const field of fields) {
      const values = draft.filter(([name]) => name === field.name).map(([, value]) => value);
      if (["radio", "checkbox"].includes(field.type)) field.checked = values.includes(field.value);
      else field.value = values[0] ?? "";
      if (field.type === "checkbox" ? field.checked : field.value) field.closest("details")?.setAttribute("open", "");
    }
    document.getElementById("draft").hidden = false;
  }
  form.addEventListener("input", save);
  document.querySelector("#draft button").addEventListener("click", () => {
    keep(key, null);
    location.replace(location.pathname);
  });
}

// That the glass was read is the word of whoever ticked it, and does not pass to another name.
function watchGlass() {
  const { reviewer, glass_read: glass } = form.elements;
  let inherited = glass.checked;
  glass.addEventListener("input", () => (inherited = false));
  reviewer.addEventListener("input", () => {
    if (inherited) glass.checked = false;
  });
}

function watchResult() {
  const update = () => {
    const { result, second_result: second } = form.elements;
    const chosen = [result.value, second.value].filter(Boolean).sort().join(" ");
    for (const note of form.querySelectorAll("[data-written-for]")) {
      note.hidden = note.dataset.writtenFor.split(" ").sort().join(" ") === chosen;
    }
  };
  form.addEventListener("input", update);
  update();
}

async function send(event) {
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const problem = document.getElementById("not-sent");
  try {
    form.elements.csrf.value = (await (await ask(form.dataset.ready)).json()).csrf;
    form.submit();
  } catch (error) {
    form.ariaBusy = null;
    form.elements.pin.value = "";
    problem.querySelector("span").textContent = error.message;
    problem.querySelector("a").hidden = error.status !== 401;
    problem.hidden = false;
    problem.scrollIntoView({ block: "nearest" });
  }
}

if (form?.dataset.draft) {
  keepDraft();
  watchGlass();
  watchResult();
}
// Or Back, to a form that was refused, would offer to send it again.
history.replaceState(null, "");
form?.addEventListener("submit", send);
