// Where the image lies on the stage.
const LARGEST_PIXEL = 96, ROUNDING = 1e-9;

function fitScale() {
  return Math.min($("stage").clientWidth / scene().width, $("stage").clientHeight / scene().height);
}

const allowedZoom = (zoom) => clamp(zoom, Math.min(0.5, 1 / fitScale()), Math.max(4, LARGEST_PIXEL / fitScale()));

/** In CSS pixels. The image is centred where it fits, and elsewhere leaves no gap. */
function placement() {
  const { clientWidth, clientHeight } = $("stage"), scale = fitScale() * allowedZoom(state.zoom);
  const width = scene().width * scale, height = scene().height * scale;
  const start = (middle, size, room) => (size <= room ? (room - size) / 2 : clamp(room / 2 - middle * size, room - size, 0));
  const left = start(state.x, width, clientWidth), top = start(state.y, height, clientHeight);
  const seenLeft = Math.max(left, 0), seenWidth = Math.min(width, clientWidth);
  return { scale, left, top, width, height, seenLeft, seenWidth, divider: Math.round(seenLeft + state.wipe * seenWidth) };
}

const stageMiddle = () => [$("stage").clientWidth / 2, $("stage").clientHeight / 2];

function pixelAt([x, y]) {
  const { left, top, scale } = placement(), pixel = [x - left, y - top].map((offset) => Math.floor(offset / scale + ROUNDING));
  return isInside(pixel) ? pixel : null;
}

/** The view after zooming by `factor`, while the point of the stage at `from` moves to `to`. */
function moved(factor, from = stageMiddle(), to = from) {
  const { left, top, width, height } = placement(), zoom = allowedZoom(state.zoom * factor), growth = zoom / allowedZoom(state.zoom);
  const middle = (axis, start, size) => {
    const half = stageMiddle()[axis], margin = Math.min(half / (size * growth), 0.5);
    return clamp((from[axis] - start) / size + (half - to[axis]) / (size * growth), margin, 1 - margin);
  };
  return { zoom, x: middle(0, left, width), y: middle(1, top, height) };
}

/** Moves the pin by a pixel, and the view with it if it would leave. With no pin, pans. */
function nudged(across, down) {
  if (!state.pin) return moved(1, [across, down].map((step) => step * $("stage").clientWidth / 10), [0, 0]);
  const pin = [clamp(state.pin[0] + across, 0, scene().width - 1), clamp(state.pin[1] + down, 0, scene().height - 1)];
  const { left, top, scale } = placement(), place = [left + (pin[0] + 0.5) * scale, top + (pin[1] + 0.5) * scale];
  return { pin, ...moved(1, place, place.map((value, axis) => clamp(value, scale, 2 * stageMiddle()[axis] - scale))) };
}
