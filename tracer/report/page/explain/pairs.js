// The integrand of the pixel on show over each decision, with the sampler's points on it.
const MOVE_MILLISECONDS = 350, RUG = 0.14;
const singles = data.decisions.filter(({ size }) => size === 1);
const motion = { shown: [], from: [], started: -Infinity };

const panels = data.decisions.map(({ name, meaning }) => {
  const canvas = element("canvas", { role: "img", "aria-label": `The pixel's light over ${name}` }), share = element("span");
  $("pairs").append(element("figure", {}, canvas, element("figcaption", {}, element("strong", {}, name, share), meaning)));
  return { canvas, share };
});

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
  const draw = drawOf(state.sampler, state.spp), size = 2 * data.decisions.length;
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
  context.fillStyle = colorOf(state.sampler);
  for (const point of motion.shown) context.fillRect(point[2 * pair] * size - radius / 4, base + 3, radius / 2, size - base - 6);
}

function drawPairs() {
  const time = clamp((performance.now() - motion.started) / MOVE_MILLISECONDS, 0, 1), eased = time * time * (3 - 2 * time);
  motion.shown = currentPoints().map((point, n) => point.map((to, axis) => {
    const from = motion.from[n]?.[axis] ?? to;
    return from + (to - from) * eased;
  }));
  panels.forEach(({ canvas }, pair) => {
    const context = contextOf(canvas), size = canvas.clientWidth, radius = clamp(size / 9 / Math.sqrt(state.spp), 1, 5);
    context.imageSmoothingEnabled = false;
    context.drawImage(picture(pair), 0, 0, size, size);
    if (data.decisions[pair].size === 1) return drawCurve(context, size, pair, radius);
    Object.assign(context, { fillStyle: colorOf(state.sampler), strokeStyle: "#fff", lineWidth: radius / 3 });
    for (const point of motion.shown) dot(context, point[2 * pair] * size, (1 - point[2 * pair + 1]) * size, radius);
  });
  document.body.setAttribute("aria-busy", time < 1);
  if (time < 1) requestAnimationFrame(drawPairs);
}

function drawShares() {
  panels.forEach(({ share }, pair) => (share.textContent = data.shares[state.pixel][pair]));
}
