// The live map: what lies around the view, or after a tap, the whole slide.

import { ask, draw, restAfter } from "./requests.js";

const [NEARBY_MS, WHOLE_MS, AFTER_FAILURE_MS] = [150, 1000, 2000];
// The rig draws nothing larger.
const MAX_SIDE_PX = 720;

export async function watchMap(button, wholeAtFirst) {
  const canvas = button.querySelector("canvas");
  // The page is loaded again at each pause, and must come back as it was.
  const key = `${button.dataset.map} ${wholeAtFirst}`;
  button.classList.toggle("whole", JSON.parse(sessionStorage.getItem(key)) ?? wholeAtFirst);
  let wake;
  button.addEventListener("click", () => {
    sessionStorage.setItem(key, button.classList.toggle("whole"));
    wake();
  });
  for (;;) {
    const tapped = new Promise((resolve) => (wake = resolve));
    const whole = button.classList.contains("whole");
    const scale = Math.min(1, MAX_SIDE_PX / Math.max(button.clientWidth, button.clientHeight));
    const [width, height] = [button.clientWidth, button.clientHeight].map((side) => Math.round(scale * side));
    let [response, restMs] = [null, whole ? WHOLE_MS : NEARBY_MS];
    try {
      if (!document.hidden) response = await ask(`${button.dataset.map}?width=${width}&height=${height}${whole ? "&whole" : ""}`);
      if (response?.status === 200) await draw(canvas, response);
    } catch {
      canvas.width = 0; // An old map would show the view where it no longer is.
      restMs = AFTER_FAILURE_MS;
    }
    await Promise.race([tapped, restAfter(response, restMs)]);
  }
}
