// The map's pictures. Few are asked for at once, so that other pages still get a connection.

import { pause } from "./requests.js";

const AT_ONCE = 2;
const BUSY_MS = 300;
const OFFLINE_MS = 2000;

// `tell` hears of what the page should say or do: { drafts, damaged, offline } or { outdated }.
export function tileLayer(address, options, tell) {
  const wanted = new Map(); // By canvas, in the order in which they are to be asked for.
  const state = { drafts: false, damaged: false, offline: false };
  const layer = L.gridLayer({ ...options, keepBuffer: 3, updateWhenIdle: false, updateWhenZooming: false });
  let asking = 0;

  async function draw(canvas, job) {
    const { z, x, y } = job.coords;
    const headers = { Accept: "application/json" };
    const response = await fetch(`${address}/${z}/${x}/${y}.jpg`, { headers });
    if ([401, 409].includes(response.status)) return tell({ outdated: true });
    if (response.status === 503) return pause(BUSY_MS);
    const picture = await createImageBitmap(await response.blob());
    canvas.getContext("2d", { alpha: false }).drawImage(picture, 0, 0);
    picture.close();
    job.draft = response.headers.has("X-Draft");
    if (!job.drawn && wanted.has(canvas)) job.done(null, canvas);
    job.drawn = true;
    Object.assign(state, { offline: false, damaged: response.headers.has("X-Damaged") });
  }

  async function askFor(canvas, job) {
    [job.asked, asking] = [true, asking + 1];
    await draw(canvas, job).catch(() => {
      tell(Object.assign(state, { offline: true }));
      return pause(OFFLINE_MS);
    });
    [job.asked, asking] = [false, asking - 1];
    // A draft goes to the back of the line, and is asked for until it is whole.
    if (wanted.delete(canvas) && (job.draft || !job.drawn)) wanted.set(canvas, job);
    if (layer.closed) return;
    tell(Object.assign(state, { drafts: [...wanted.values()].some((each) => each.draft) }));
    askOn();
  }

  function askOn() {
    const waiting = [...wanted].filter(([, job]) => !job.asked);
    waiting.sort(([, one], [, other]) => one.drawn - other.drawn);
    for (const [canvas, job] of waiting.slice(0, AT_ONCE - asking)) askFor(canvas, job);
    layer.getContainer()?.setAttribute("aria-busy", wanted.size > 0);
  }

  layer.createTile = (coords, done) => {
    const canvas = Object.assign(document.createElement("canvas"), { width: options.tileSize, height: options.tileSize });
    wanted.set(canvas, { coords, done, drawn: false });
    queueMicrotask(askOn);
    return canvas;
  };
  layer.on("tileunload tileabort", ({ tile }) => wanted.delete(tile));
  layer.on("remove", () => (layer.closed = true));
  return layer;
}
