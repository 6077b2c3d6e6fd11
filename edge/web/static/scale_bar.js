// A scale bar of a round length.

const LENGTHS_UM = [50000, 20000, 10000, 5000, 2000, 1000, 500, 200, 100, 50, 20, 10, 5];
const LONGEST_PX = 130;

export function showScale(bar, pxPerUm) {
  const um = LENGTHS_UM.find((length) => length * pxPerUm <= LONGEST_PX) ?? LENGTHS_UM.at(-1);
  bar.style.width = `${um * pxPerUm}px`;
  bar.textContent = um > 1000 ? `${um / 1000} mm` : `${um} µm`;
}
