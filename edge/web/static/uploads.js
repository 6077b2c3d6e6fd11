// Telling the server which images were chosen, and then sending them one by one.
// The count and the lists are the server's, so they are the same on every device.

import { checksum } from "./checksum.js";
import { ask, pause, send } from "./requests.js";

const part = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const card = part("uploading");
const input = card.querySelector("[data-upload]");
const words = card.dataset;

const LONGEST_PAUSE_MS = 15000;

let unlisted = 0; // Choices that the server has not heard of yet.
let unsent = 0;
let waiting = false;
let job; // The latest whole slide or video, which the server screens in its own time.
let queue = Promise.resolve();

function showState() {
  card.classList.toggle("sending", unsent > 0);
  document.querySelector("[data-open=finish]").disabled = unlisted > 0 || (unsent > 0 && !waiting);
}

function note(text = "") {
  // Unchanged text is left alone, or a screen reader would repeat it.
  if (part("upload-note").textContent !== text) part("upload-note").textContent = text;
  part("upload-note").hidden = !text;
}

function waitFor(why) {
  if (why || waiting) note(why && `${words.waiting} ${why} ${words.goesOn}`);
  waiting = Boolean(why);
  showState();
}

// Returns why the server would take no file just now, if that is so.
async function refresh() {
  const seen = words.version;
  const now = await (await ask(`${words.files}?seen=${seen}`)).json();
  if ("count" in now && words.version === seen) {
    words.version = now.version;
    for (const name of ["count", "missing", "finish"]) part(`files-${name}`).innerHTML = now[name];
  }
  job = now.job;
  showJob();
  return now.wait;
}

function showJob() {
  part("file-job").hidden = !job?.running;
  part("file-job").querySelector("bdi").textContent = job?.name ?? "";
  part("file-job").querySelector("progress").value = job?.done ?? 0;
}

async function endOf(number) {
  for (;;) {
    const answered = await refresh().then(() => true, () => false);
    if (answered && job?.number !== number) return { sound: false, message: words.unheard };
    if (answered && !job.running) return job;
    await pause(500);
  }
}

// Asks until the server does it or refuses for good. It stores nothing twice.
async function persist(request) {
  for (let pauseMs = 1000; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    try {
      const answer = await request();
      waitFor("");
      return answer;
    } catch (error) {
      waitFor(error.mayPass ? error.message : "");
      if (!error.mayPass) throw error;
    }
    await pause(pauseMs);
    // A small request is repeated in place of the file, for as long as that can tell.
    for (let why; (why = await refresh().catch((error) => error.mayPass && error.message)); ) {
      waitFor(why);
      await pause(1000);
    }
  }
}

function report(file, { sound, message }) {
  const row = make("li");
  const said = { className: sound ? "" : "failed", textContent: `${sound ? "✓" : "✕"} ${message}` };
  row.append(make("bdi", { textContent: file.name }), make("span", said));
  part("uploads").append(row);
  part("upload-log").hidden = false;
  part("upload-answer").replaceChildren(row.cloneNode(true));
}

async function deliver(file, replaces) {
  const query = new URLSearchParams({ name: file.name, ...(replaces && { replaces }) });
  return persist(async () => {
    // To `fetch`, a file on a stick that was pulled out looks like a server that is down.
    if ((await checksum(file)) === null) throw new Error(words.unopened);
    return send(input, `${input.dataset.upload}?${query}`, file);
  }).catch((error) => ({ sound: false, message: `${words.notSent} ${error.message}` }));
}

function enqueue(file, replaces) {
  unsent += 1;
  showState();
  queue = queue.then(async () => {
    const answer = await deliver(file, replaces);
    report(file, answer.job ? await endOf(answer.job) : answer);
    await refresh().catch(() => {});
    if (replaces) part("upload-answer").scrollIntoView({ block: "nearest" });
    unsent -= 1;
    showState();
  });
}

async function choose(files) {
  if (files.length > Number(words.most)) throw new Error(words.tooMany);
  const list = [];
  for (const file of files) list.push({ name: file.name, size: file.size, crc: await checksum(file) });
  const answer = await persist(async () =>
    (await ask(words.files, { method: "POST", body: JSON.stringify(list) })).json(),
  );
  files.forEach((file, at) =>
    answer.wanted[at] ? enqueue(file) : report(file, { sound: true, message: words.skipped }),
  );
  await refresh().catch(() => {});
}

input.addEventListener("change", async () => {
  const files = [...input.files];
  input.value = "";
  if (!waiting) note();
  unlisted += 1;
  showState();
  await choose(files).catch((error) => note(error.message));
  unlisted -= 1;
  showState();
});

async function correct(action, fields) {
  if (!waiting) note();
  part("upload-answer").replaceChildren();
  try {
    await ask(`${words.files}/${action}`, { method: "POST", body: new URLSearchParams(fields) });
    await refresh();
  } catch (error) {
    note(error.message);
  }
}

// Both lie outside the list, which may be drawn anew while a person is choosing.
const replacement = make("input", { type: "file", accept: input.accept, hidden: true });
const dialog = part("dismiss");
const form = dialog.querySelector("form");
card.append(replacement);

replacement.addEventListener("change", () => {
  if (replacement.files.length) enqueue(replacement.files[0], replacement.dataset.source);
  replacement.value = "";
});
form.addEventListener("submit", ({ submitter }) => {
  if (submitter.value) correct("dismiss", { source: form.dataset.source, reason: form.reason.value });
});
part("files-missing").addEventListener("click", ({ target }) => {
  const source = target.closest("[data-source]")?.dataset.source;
  if (target.matches("[data-replace]")) {
    replacement.dataset.source = source;
    replacement.click();
  } else if (target.matches("[data-dismiss]")) {
    form.reset();
    form.dataset.source = form.querySelector("bdi").textContent = source;
    dialog.showModal();
  } else if (target.matches("[data-back]")) {
    correct("back", { source });
  }
});
part("file-job").querySelector("button").addEventListener("click", () => correct("stop", {}));
addEventListener("beforeunload", (event) => unlisted + unsent > 0 && event.preventDefault());

for (;;) {
  await pause(1000);
  await refresh().catch(() => {}); // The scan page says when the server is not answering.
}
