// The viewer of `explain`: the integrand of the pixel under the pointer, with a sampler's points on it.
const MOVE_MILLISECONDS = 350, ROW_HEIGHT = 30, RUG = 0.14;
const singles = data.decisions.filter(({ size }) => size === 1);
const samplers = [...colors.keys()], counts = [...new Set(data.draws.map((draw) => draw.count))].sort((a, b) => a - b);
const drawOf = (sampler, count) => data.draws.find((draw) => draw.sampler === sampler && draw.count === count);

const [pictures, curves, shares, means] = await Promise.all([inflate(data.pictures), unpack(data.curves), unpack(data.shares), unpack(data.means)]);
await Promise.all(data.draws.map(async (draw) => Object.assign(draw, { points: await inflate(draw.points), estimates: await unpack(draw.estimates) })));

function nearest(x, y) {
  const distances = data.pixels.map(([column, row]) => (column - x) ** 2 + (row - y) ** 2);
  return distances.indexOf(Math.min(...distances));
}

const state = { map: 0, pixel: nearest(...data.start), sampler: data.sampler, count: counts.includes(data.spp) ? data.spp : counts.at(-1), pinned: false };
const motion = { shown: [], from: [], started: -Infinity };

const panels = data.decisions.map(({ meaning }) => {
  const [figure, canvas, title] = ["figure", "canvas", "strong"].map((tag) => document.createElement(tag));
  figure.append(canvas, title, meaning);
  $("pairs").append(figure);
  return { canvas, title };
});

// Drawing

function picture(pair) {
  const { side } = data, image = new ImageData(side, side), first = (state.pixel * data.decisions.length + pair) * side * side;
  image.data.fill(255);
  for (let row = 0; row < side; row++) for (let column = 0; column < side; column++) {
    const cell = 3 * (first + row * side + column);
    image.data.set(pictures.subarray(cell, cell + 3), 4 * ((side - 1 - row) * side + column));
  }
  const canvas = new OffscreenCanvas(side, side);
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

/** For each sample, its two numbers in each decision. A single number is there twice. */
function currentPoints() {
  const draw = drawOf(state.sampler, state.count), size = 2 * data.decisions.length;
  if (!draw) return [];
  const own = draw.points.subarray(state.pixel * draw.count * size, (state.pixel + 1) * draw.count * size);
  return Array.from({ length: draw.count }, (_, n) => Array.from(own.subarray(n * size, (n + 1) * size), (byte) => (byte + 0.5) / 256));
}

function dot(context, x, y, radius) {
  context.beginPath();
  context.arc(x, y, radius, 0, 2 * Math.PI);
  context.fill();
  context.stroke();
}

/** A decision of one number: its picture is cut off above a curve, and the samples are ticks below. */
function drawCurve(context, size, pair, radius) {
  const { side } = data, first = (state.pixel * singles.length + singles.indexOf(data.decisions[pair])) * side;
  const values = curves.subarray(first, first + side), top = Math.max(data.white, 1.05 * Math.max(...values)), base = (1 - RUG) * size;
  const height = (value) => base * (1 - Math.max(value, 0) / top), curve = new Path2D();
  [values[0], ...values, values.at(-1)].forEach((value, n) => curve.lineTo(clamp((n - 0.5) / side, 0, 1) * size, height(value)));
  const above = new Path2D(curve);
  above.lineTo(size, 0);
  above.lineTo(0, 0);
  Object.assign(context, { fillStyle: "#f2f2f2", strokeStyle: "#1c1c1c", lineWidth: 1.5 });
  context.fill(above);
  context.fillRect(0, base, size, size - base);
  context.stroke(curve);
  context.fillStyle = "#888";
  for (let x = 0; x < size; x += 8) context.fillRect(x, height(1) - 0.5, 4, 1);
  context.fillStyle = colors.get(state.sampler);
  for (const point of motion.shown) context.fillRect(point[2 * pair] * size - radius / 4, base + 3, radius / 2, size - base - 6);
}

function drawPairs() {
  const time = clamp((performance.now() - motion.started) / MOVE_MILLISECONDS, 0, 1), eased = time * time * (3 - 2 * time);
  motion.shown = currentPoints().map((point, n) => point.map((to, axis) => {
    const from = motion.from[n]?.[axis] ?? to;
    return from + (to - from) * eased;
  }));
  panels.forEach(({ canvas }, pair) => {
    const context = contextOf(canvas), size = canvas.clientWidth, radius = clamp(size / 9 / Math.sqrt(state.count), 1, 5);
    context.imageSmoothingEnabled = false;
    context.drawImage(picture(pair), 0, 0, size, size);
    if (data.decisions[pair].size === 1) return drawCurve(context, size, pair, radius);
    Object.assign(context, { fillStyle: colors.get(state.sampler), strokeStyle: "#fff", lineWidth: radius / 3 });
    for (const point of motion.shown) dot(context, point[2 * pair] * size, (1 - point[2 * pair + 1]) * size, radius);
  });
  document.body.ariaBusy = time < 1;
  if (time < 1) requestAnimationFrame(drawPairs);
}

function estimatesOf(draw) {
  const replicates = draw.estimates.length / data.pixels.length;
  return [...draw.estimates.subarray(state.pixel * replicates, (state.pixel + 1) * replicates)];
}

/** All counts share one scale, so that the spread is seen to shrink. */
function drawSpread() {
  const canvas = $("spread"), mean = means[state.pixel];
  canvas.style.height = `${ROW_HEIGHT * samplers.length + 20}px`;
  const context = contextOf(canvas), left = Math.min(150, canvas.clientWidth / 3), right = canvas.clientWidth - 70, bottom = ROW_HEIGHT * samplers.length;
  const errors = data.draws.flatMap(estimatesOf).map((value) => Math.abs(value - mean)).sort((a, b) => a - b);
  const reach = Math.max(1.2 * errors[Math.floor(0.97 * errors.length)], 1e-3 * Math.abs(mean), 1e-30);
  const place = (value) => (left + right) / 2 + clamp((value - mean) / reach, -1, 1) * (right - left - 16) / 2;
  Object.assign(context, { fillStyle: "#999", font: "12px system-ui, sans-serif", textBaseline: "middle", textAlign: "center" });
  context.fillRect(place(mean) - 0.5, 0, 1, bottom);
  context.fillText(mean.toPrecision(3), place(mean), bottom + 10);
  context.textAlign = "left";
  samplers.forEach((sampler, row) => {
    const draw = drawOf(sampler, state.count), values = draw ? estimatesOf(draw) : [], y = (row + 0.5) * ROW_HEIGHT;
    const average = values.reduce((sum, value) => sum + value, 0) / values.length;
    const deviation = Math.sqrt(values.reduce((sum, value) => sum + (value - average) ** 2, 0) / (values.length - 1)) / Math.abs(mean);
    Object.assign(context, { fillStyle: "#1c1c1c", font: `${sampler === state.sampler ? "bold " : ""}12px system-ui, sans-serif` });
    context.fillText(sampler, 0, y, left - 8);
    context.fillText(Number.isFinite(deviation) ? `±${Number((100 * deviation).toPrecision(2))}%` : "–", right + 8, y);
    Object.assign(context, { fillStyle: `${colors.get(sampler)}90`, strokeStyle: "#0000" });
    values.slice(1).forEach((value, n) => dot(context, place(value), y + 3 * (n % 5 - 2), 3));
    Object.assign(context, { fillStyle: colors.get(sampler), strokeStyle: sampler === state.sampler ? "#000" : "#0000", lineWidth: 1.5 });
    if (values.length) dot(context, place(values[0]), y, sampler === state.sampler ? 5 : 3);
  });
}

function drawControls() {
  const map = data.maps[state.map], [x, y] = data.pixels[state.pixel];
  buttons("maps", data.maps.map(({ name }) => name), state.map, (n) => ({ map: n }));
  buttons("samplers", samplers, samplers.indexOf(state.sampler), (n) => ({ sampler: samplers[n] }));
  buttons("counts", counts, counts.indexOf(state.count), (n) => ({ count: counts[n] }));
  if ($("map").src !== map.url) $("map").src = map.url;
  $("key").replaceChildren(...map.key.map(([label, color]) => Object.assign(document.createElement("span"), { textContent: label, style: `--color: ${color}` })));
  Object.assign($("ring").style, { left: `${100 * (x + 0.5) / data.width}%`, top: `${100 * (y + 0.5) / data.height}%` });
  $("position").textContent = `Pixel ${x}, ${y}`;
  const hint = state.pinned ? "Held. Click the image to let go." : "Point at the image or use the arrow keys; click to hold.";
  $("hint").textContent = drawOf(state.sampler, state.count) ? hint : `${state.sampler} cannot make ${state.count} samples.`;
  panels.forEach(({ title }, pair) => {
    const share = shares[state.pixel * panels.length + pair];
    title.textContent = `${data.decisions[pair].name}: ${Number.isNaN(share) ? "no noise" : `${Math.round(100 * clamp(share, 0, 1))}% alone`}`;
  });
}

function update(changes = {}) {
  const moves = ("sampler" in changes || "count" in changes) && !matchMedia("(prefers-reduced-motion)").matches;
  Object.assign(motion, moves ? { from: motion.shown, started: performance.now() } : { started: -Infinity });
  Object.assign(state, changes);
  drawControls();
  drawPairs();
  drawSpread();
}

// Input

const pixelUnder = ({ offsetX, offsetY }) => nearest(offsetX / $("map").clientWidth * data.width - 0.5, offsetY / $("map").clientHeight * data.height - 0.5);
$("map").onpointermove = (event) => (!state.pinned || event.buttons) && pixelUnder(event) !== state.pixel && update({ pixel: pixelUnder(event) });
$("map").onclick = (event) => update({ pixel: pixelUnder(event), pinned: !state.pinned });

function step(across, down) {
  const [x, y] = data.pixels[state.pixel], [wide, tall] = data.spacing;
  return { pixel: nearest(x + across * wide, y + down * tall) };
}
const nextCount = (by) => ({ count: counts[clamp(counts.indexOf(state.count) + by, 0, counts.length - 1)] });
onKeys({
  arrowleft: () => step(-1, 0),
  arrowright: () => step(1, 0),
  arrowup: () => step(0, -1),
  arrowdown: () => step(0, 1),
  "[": () => nextCount(-1),
  "]": () => nextCount(1),
  ...Object.fromEntries(samplers.slice(0, 9).map((sampler, n) => [n + 1, () => ({ sampler })])),
});
addEventListener("resize", () => update());

$("frame").style.setProperty("--aspect", data.width / data.height);
$("pairs").style.setProperty("--pairs", panels.length);
update();
