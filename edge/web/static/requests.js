// Asking the server. A failure is thrown as a sentence that can be shown as it is.
// One that `mayPass` was the network's or the rig's, so the same request can succeed later.

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The rig may ask for a longer rest, after an answer that cost it much.
export const restAfter = (response, leastMs) => pause(Math.max(leastMs, response?.headers.get("X-Rest-Ms") ?? 0));

export async function ask(url, options = {}) {
  const token = document.querySelector("[name=csrf]").value;
  const headers = { Accept: "application/json", "X-CSRF-Token": token };
  const response = await fetch(url, { ...options, headers }).catch(() => null);
  if (response?.ok) return response;
  const refusal = await response?.json().catch(() => null);
  const error = new Error(refusal?.error ?? document.body.dataset.offline);
  throw Object.assign(error, { status: response?.status, mayPass: !response || response.status >= 500 });
}

export async function send(input, url, file) {
  if (file.size > input.dataset.limitMb * 1e6) throw new Error(input.dataset.tooLarge);
  return (await ask(url, { method: "POST", body: file })).json();
}

export async function draw(canvas, response) {
  const picture = await createImageBitmap(await response.blob());
  Object.assign(canvas, { width: picture.width, height: picture.height });
  canvas.getContext("2d").drawImage(picture, 0, 0);
  picture.close();
}

// One picture after another, so that a slow rig is never asked for two at once.
export async function watch(canvas, method, report) {
  for (;;) {
    try {
      const response = document.hidden ? null : await ask(canvas.dataset.live, { method });
      if (response?.status === 200) await draw(canvas, response);
      report("");
      await pause(150);
    } catch (error) {
      canvas.width = 0; // An old picture would pass for a live one.
      report(error.message);
      await pause(2000);
    }
  }
}
