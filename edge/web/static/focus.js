// Focusing through a cell's planes. All are on the page already, so that none has to be waited for.

const slider = document.querySelector(".focus input");
const reading = document.querySelector(".focus output");
const names = JSON.parse(slider.dataset.names);

function focusAt(step) {
  slider.value = step;
  slider.ariaValueText = reading.value = names[slider.value];
  for (const plane of document.querySelectorAll(".plane")) plane.classList.toggle("shown", plane.dataset.step === slider.value);
}

focusAt(slider.defaultValue);
slider.addEventListener("input", () => focusAt(slider.value));
for (const button of document.querySelectorAll("[data-focus]")) {
  button.addEventListener("click", () => focusAt(Number(slider.value) + Number(button.dataset.focus)));
}
