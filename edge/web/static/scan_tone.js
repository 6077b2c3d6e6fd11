// A short tone with each urgent warning, for a technician whose eyes are at the eyepieces.

// High says "slow down", and low says "look at the focus or the screen".
const [HIGH_HZ, LOW_HZ] = [1040, 440];
const [LENGTH_S, EVERY_MS, LOUDNESS] = [0.15, 900, 0.3];

const button = document.getElementById("tone");
let audio;
let soundedAt = -EVERY_MS;

export function sound(high) {
  if (button?.getAttribute("aria-pressed") !== "true" || performance.now() - soundedAt < EVERY_MS) return;
  audio ??= new AudioContext();
  // A browser keeps silent until the page has been touched, and would then play all that is due.
  if (audio.state !== "running") return void audio.resume();
  soundedAt = performance.now();
  const tone = new OscillatorNode(audio, { frequency: high ? HIGH_HZ : LOW_HZ });
  const gain = new GainNode(audio, { gain: LOUDNESS });
  gain.gain.setTargetAtTime(0, audio.currentTime + LENGTH_S / 2, LENGTH_S / 8); // It ends with no click.
  tone.connect(gain).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + LENGTH_S);
}

if (button) {
  button.setAttribute("aria-pressed", localStorage.getItem("tone") ?? "true");
  button.addEventListener("click", () => {
    const on = button.getAttribute("aria-pressed") !== "true";
    button.setAttribute("aria-pressed", on);
    localStorage.setItem("tone", on);
    // So that it is known to be heard.
    if (on) (audio ??= new AudioContext()).resume().then(() => sound(true));
  });
}
