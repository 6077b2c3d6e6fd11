// What is drawn over the map, on one canvas that slides with it: flags, marks, gaps and parts.

const COLOURS = { "high-grade": "#d1001c", flag: "#c96500", marked: "#7a1fa2", gap: "#ffc34d", part: "#9fb4c0", chosen: "#ffe600" };
// Signs stand about so far apart, so that a finger can tell them apart and the smear shows.
const APART_PX = 40;
const SIGN_PX = 7;
const NUCLEUS_UM = 9; // Zoomed in, a sign goes around the nucleus and hides none of it.
const NAMED_FROM_PX = 90;
// The canvas reaches this share of the view past each edge.
const MARGIN = 0.4;

// Gives each point the zoom `from` which it is shown. Earlier ones win, and stay once shown.
function thin(points, coarsest, finest) {
  let hidden = points;
  const shown = [];
  for (let zoom = coarsest; zoom < finest && hidden.length; zoom++) {
    const apart = APART_PX / 2 ** zoom;
    const squares = new Map();
    const square = ({ x, y }, across = 0, down = 0) => (Math.floor(x / apart) + across) * 1e6 + Math.floor(y / apart) + down;
    const add = (point) => squares.set(square(point), [...(squares.get(square(point)) ?? []), point]);
    const crowded = (point) =>
      [-1, 0, 1].some((across) => [-1, 0, 1].some((down) =>
        squares.get(square(point, across, down))?.some((other) => Math.hypot(other.x - point.x, other.y - point.y) < apart)));
    shown.forEach(add);
    hidden = hidden.filter((point) => {
      if (crowded(point)) return true;
      point.from = zoom;
      add(point);
      shown.push(point);
      return false;
    });
  }
  for (const point of hidden) point.from = finest;
}

// `points` are { x, y, kind, label }, the gravest first. Places are in µm.
export function overlay(map, { points, gaps, parts, field }, say) {
  const canvas = L.DomUtil.create("canvas", "overlay", map.getPane("overlayPane"));
  const pen = canvas.getContext("2d");
  const view = { chosen: null, bare: false };
  let drawnAt, scale, left, top;
  thin(points, Math.floor(map.getMinZoom()), map.getMaxZoom() - 1);

  const pixel = ([x, y]) => [x * scale - left, y * scale - top];
  const isShown = (point) => point === view.chosen || (!view.bare && point.from <= Math.round(map.getZoom()));
  const radius = () => Math.max(SIGN_PX, NUCLEUS_UM * 2 ** map.getZoom());

  function within(share) {
    const bounds = map.getBounds().pad(share);
    const [west, north, east, south] = [bounds.getWest(), bounds.getSouth(), bounds.getEast(), bounds.getNorth()];
    return (x, y, right = x, bottom = y) => right >= west && x <= east && bottom >= north && y <= south;
  }

  function stroke(colour, rim, trace, width = 2) {
    pen.beginPath();
    trace();
    for (const [strokeStyle, lineWidth] of [[rim, width + 2], [colour, width]]) {
      Object.assign(pen, { strokeStyle, lineWidth }).stroke();
    }
  }

  function polygon(corners) {
    corners.forEach((corner, at) => pen[at ? "lineTo" : "moveTo"](...corner));
    pen.closePath();
  }

  function write(text, x, y, colour, rim) {
    Object.assign(pen, { font: "bold 13px sans-serif", lineWidth: 3, strokeStyle: rim, fillStyle: colour });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }

  function drawParts(near) {
    parts.forEach((box, at) => {
      if (!near(...box)) return;
      const [[x, y], [right, bottom]] = [pixel(box.slice(0, 2)), pixel(box.slice(2))];
      const edge = (value, most) => Math.max(-9, Math.min(value, most + 9)); // Dashes off the canvas take time too.
      const [x0, x1, y0, y1] = [edge(x - 2, canvas.width), edge(right + 2, canvas.width), edge(y - 2, canvas.height), edge(bottom + 2, canvas.height)];
      Object.assign(pen, { strokeStyle: COLOURS.part, lineWidth: 1 }).setLineDash([5, 4]);
      pen.strokeRect(x0, y0, x1 - x0, y1 - y0);
      pen.setLineDash([]);
      if (right - x >= NAMED_FROM_PX) write(say("part", { number: at + 1 }), x, y - 6, "#fff", "#000");
    });
  }

  function drawGaps(near) {
    for (const gap of gaps) {
      const [xs, ys] = [0, 1].map((axis) => gap.map((corner) => corner[axis]));
      if (!near(Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys))) continue;
      const corners = gap.map(pixel);
      const [x, y] = [0, 1].map((axis) => (corners[0][axis] + corners[2][axis]) / 2);
      const across = Math.hypot(corners[0][0] - x, corners[0][1] - y) * 2;
      const diamond = [[x - 4, y], [x, y - 4], [x + 4, y], [x, y + 4]];
      stroke(COLOURS.gap, "#000", () => polygon(across < 2 * SIGN_PX ? diamond : corners));
      if (across >= NAMED_FROM_PX) write(`◆ ${say("gap")}`, x - 20, y + 4, COLOURS.gap, "#000");
    }
  }

  function drawPoint(point) {
    const [[x, y], r] = [pixel([point.x, point.y]), radius()];
    if (point.label) {
      stroke(COLOURS.marked, "#fff", () => pen.arc(x, y, r * 1.15, 0, 2 * Math.PI));
      write(`✎ ${point.label}`, x - r, y - r * 1.15 - 4, "#000", "#fff");
    } else if (point.kind === "high-grade") {
      stroke(COLOURS[point.kind], "#fff", () => polygon([[x, y - 1.7 * r], [x + 1.5 * r, y + r], [x - 1.5 * r, y + r]]));
      if (r === SIGN_PX) Object.assign(pen, { fillStyle: COLOURS[point.kind] }).fill();
    } else if (point.kind) stroke(COLOURS.flag, "#fff", () => pen.rect(x - r, y - r, 2 * r, 2 * r));
  }

  function drawChosen({ x, y }) {
    const [[across, down], r] = [pixel([x, y]), radius() * 1.8];
    stroke(COLOURS.chosen, "#000", () => {
      for (const [dx, dy] of [[1, 0], [-1, 0], [0, 1], [0, -1]]) {
        pen.moveTo(across + dx * r, down + dy * r);
        pen.lineTo(across + dx * (r + 14), down + dy * (r + 14));
      }
    }, 3);
  }

  view.draw = () => {
    const size = map.getSize();
    const whole = size.multiplyBy(1 + 2 * MARGIN).round();
    const corner = map.containerPointToLayerPoint(size.multiplyBy(-MARGIN)).round();
    const density = Math.min(devicePixelRatio, 2);
    ({ x: left, y: top } = corner.add(map.getPixelOrigin()));
    [drawnAt, scale] = [map.containerPointToLayerPoint([0, 0]), 2 ** map.getZoom()];
    L.DomUtil.setPosition(canvas, corner);
    const [width, height] = [whole.x, whole.y].map((side) => Math.round(side * density));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    Object.assign(canvas.style, { width: `${whole.x}px`, height: `${whole.y}px` });
    canvas.hidden = false;
    pen.setTransform(density, 0, 0, density, 0, 0);
    pen.clearRect(0, 0, whole.x, whole.y);
    pen.lineJoin = "round";
    const near = within(MARGIN + 0.1);
    if (parts.length > 1) drawParts(near);
    if (view.bare) return;
    drawGaps(near);
    if (field) stroke(COLOURS.chosen, "#000", () => polygon(field.map(pixel)));
    points.filter((point) => isShown(point) && near(point.x, point.y)).reverse().forEach(drawPoint);
    if (view.chosen) drawChosen(view.chosen);
  };

  view.counts = () => {
    const seen = within(0);
    const all = points.filter(({ x, y }) => seen(x, y));
    return { all: all.length, shown: all.filter(isShown).length };
  };

  // The nearest that is shown, within `reachPx` of a place or under its sign.
  view.pointAt = ({ lng, lat }, reachPx) => {
    const apart = ({ x, y }) => Math.hypot(x - lng, y - lat) * scale;
    const near = [...points, view.chosen].filter((point) => point && isShown(point) && apart(point) <= Math.max(reachPx, radius() * 1.4));
    return near.sort((one, other) => apart(one) - apart(other))[0];
  };

  const events = {
    moveend: view.draw,
    resize: view.draw,
    zoomstart: () => (canvas.hidden = true),
    move: () => {
      const moved = map.containerPointToLayerPoint([0, 0]).subtract(drawnAt);
      const room = map.getSize().multiplyBy(MARGIN);
      if (!canvas.hidden && (Math.abs(moved.x) > room.x || Math.abs(moved.y) > room.y)) view.draw();
    },
  };
  map.on(events);
  view.remove = () => (map.off(events), canvas.remove());
  view.draw();
  return view;
}
