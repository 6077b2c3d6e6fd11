// Sending a folder of slides, one slide after another, and showing what the server makes of them.

import { checksum } from "./checksum.js";
import { ask, pause } from "./requests.js";

const part = (id) => document.getElementById(id);
const form = part("batch");
const words = form.dataset;
const start = form.querySelector("button.primary");
const slide = form.elements.slide?.value;

let groups = new Map();
let sending = null; // The number of the batch that this page is sending.
let shown = "";

function note(text = "") {
  if (part("batch-note").textContent !== text) part("batch-note").textContent = text;
  part("batch-note").hidden = !text;
}

// A scanner's file, its folder and its pictures have one name, and the server must see them together.
function grouped(files) {
  const paths = files.map((file) => [file, file.webkitRelativePath.split("/").slice(1)]);
  const depth = Number(words.depth);
  // What lies deeper is not read. An empty file stands for it, so that the server names its folder.
  const shallow = (file, names) =>
    names.length > depth ? { file: new Blob(), names: [...names.slice(0, depth - 1), "more"] } : { file, names };
  const entries = paths
    .filter(([file, names]) => ![file.name, ...names].some((name) => name.startsWith(".")))
    .map(([file, names]) => shallow(file, names.length ? names : [file.name]));
  const found = new Map();
  for (const { file, names } of entries) {
    const name = slide ?? (names.length > 1 ? names[0] : names[0].replace(/(\.ome)?\.[^.]*$/i, ""));
    const key = name.toLowerCase();
    if (!found.has(key)) found.set(key, { name, files: [] });
    const [sent, path] = [found.get(key).files, names.join("/")];
    if (file.size || !sent.some((each) => each.path === path)) sent.push({ file, path });
  }
  return new Map([...found].sort(([a], [b]) => (a < b ? -1 : 1)));
}

async function refresh() {
  const now = await (await ask(`${form.action}/status?sending=${sending}`)).json();
  if (shown !== now.summary) part("summary").innerHTML = shown = now.summary;
  form.hidden = now.underWay || sending !== null;
  return now;
}

async function persist(url, body, file) {
  for (;;) {
    // To `fetch`, a file on a stick that was pulled out looks like a server that is down.
    if (file && (await checksum(file)) === null) throw new Error(words.unopened);
    try {
      await ask(url, { method: "POST", body });
      return note();
    } catch (error) {
      if (!error.mayPass || error.status === 500) throw error;
      note(`${words.waiting} ${error.message}`);
    }
    await pause(2000);
  }
}

async function sendGroup(at, { files }) {
  const base = `${form.action}/${sending}`;
  try {
    if (files.some(({ file }) => file.size > words.limitMb * 1e6)) throw new Error(words.tooLarge);
    for (const { file, path } of files) await persist(`${base}/file?${new URLSearchParams({ path })}`, file, file);
    await persist(`${base}/${at}/screen`, JSON.stringify(files.map(({ file, path }) => ({ path, size: file.size }))));
  } catch (error) {
    await persist(`${base}/${at}/skip`, new URLSearchParams({ why: error.message }));
  }
  for (;;) {
    const now = await refresh().catch(() => null);
    if (now && (now.number !== sending || now.ended)) return false;
    if (now && now.done > at && !now.screening) return true;
    await pause(300);
  }
}

form.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  groups = grouped([...target.files]);
  target.value = "";
  const names = [...groups.values()].flatMap(({ name, files }) => (slide ? files.map(({ path }) => path) : name));
  part("chosen").replaceChildren(...names.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  part("chosen").hidden = start.disabled = !groups.size;
  note(groups.size ? "" : words.nothing);
});

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  start.disabled = true;
  note();
  const body = new URLSearchParams([...new FormData(form)].filter(([, value]) => typeof value === "string"));
  for (const { name } of groups.values()) body.append("group", name);
  try {
    sending = (await (await ask(form.action, { method: "POST", body })).json()).number;
    for (const [at, group] of [...groups.values()].entries()) if (!(await sendGroup(at, group))) break;
  } catch (error) {
    if (!(await refresh().catch(() => null))?.ended || sending === null) note(error.message);
  }
  sending = null;
  start.disabled = false;
  await refresh().catch(() => {});
  part(part("batch-note").hidden ? "summary" : "batch-note").scrollIntoView();
});

part("summary").addEventListener("click", async ({ target }) => {
  if (!target.matches("[data-stop]")) return;
  await ask(`${form.action}/stop`, { method: "POST" }).catch((error) => note(error.message));
});
addEventListener("beforeunload", (event) => sending !== null && event.preventDefault());

for (;;) {
  const now = await refresh().catch(() => null);
  await pause(now?.underWay ? 1000 : 3000);
}
