// The image viewer of a study.
const MODES = ["image", "variance", "gain", "error"];
const MEANINGS = { variance: data.ranked, gain: "gain over the baseline", error: "relative squared error" };
const REFERENCE = "reference";

const state = {
  scene: 0, level: data.scenes[0].shownLevel, sampler: data.colors[0][0], rival: "", mode: "image",
  exposure: data.exposure, fireflies: false, wipe: 0.5, zoom: 1, left: 0, top: 0, pixel: null,
};

const scene = () => data.scenes[state.scene];
const entries = () => scene().levels[state.level].entries;
const names = () => [...entries().map((entry) => entry.sampler), REFERENCE];
const referenceEntry = () => (scene().asEntry ??= { sampler: REFERENCE, image: scene().reference, fireflies: [] });
const entryNamed = (name) => entries().find((entry) => entry.sampler === name) ?? referenceEntry();
const shown = () => [state.sampler, state.rival].filter(Boolean).map(entryNamed);

// Pixels

async function load(entry) {
  entry.loading ??= Promise.all(["image", "variance", "ranked", "gain"].map((layer) => entry[layer] && unpack(entry[layer])));
  const [image, variance, ranked, gain] = await entry.loading;
  entry.values = { image, variance, ranked, gain };
}

/** The one number that the current map shows at a pixel. */
function magnitude(mode, values, pixel) {
  if (mode === "gain") return values.gain?.[pixel];
  if (mode === "variance") return values.ranked && Math.max(values.ranked[pixel], 0);
  const truth = referenceEntry().values.image;
  let sum = 0;
  for (let n = 3 * pixel; n < 3 * pixel + 3; n++) {
    sum += (values.image[n] - truth[n]) ** 2 / (truth[n] ** 2 + data.dark);
  }
  return sum / 3;
}

const ramp = () => data.ramps[state.mode === "gain" ? "gain" : "magnitude"];
const encode = (x) => 255 * (x <= 0.0031308 ? 12.92 * x : 1.055 * x ** (1 / 2.4) - 0.055);

function picture(entry) {
  const key = `${state.mode} ${state.exposure}`;
  if (entry.pictureKey === key) return entry.picture;
  const { width, height, ranges } = scene(), pixels = new ImageData(width, height);
  const gain = 2 ** state.exposure, [low, high] = ranges[state.mode] ?? [], stops = ramp();
  const logarithm = state.mode === "gain" ? Math.log2 : Math.log10;
  pixels.data.fill(255);
  for (let pixel = 0; pixel < width * height; pixel++) {
    if (state.mode === "image") {
      for (let n = 0; n < 3; n++) pixels.data[4 * pixel + n] = encode(entry.values.image[3 * pixel + n] * gain);
    } else {
      const position = (logarithm(magnitude(state.mode, entry.values, pixel)) - low) / (high - low);
      pixels.data.set(Number.isNaN(position) ? [128, 128, 128] : stops[Math.round(255 * clamp(position, 0, 1))], 4 * pixel);
    }
  }
  entry.picture = new OffscreenCanvas(width, height);
  entry.picture.getContext("2d").putImageData(pixels, 0, 0);
  entry.pictureKey = key;
  return entry.picture;
}

// Drawing

function drawImages() {
  const canvas = $("view"), context = contextOf(canvas), { clientWidth, clientHeight } = canvas;
  const { width, height } = scene(), { left, top, zoom } = state;
  context.imageSmoothingEnabled = zoom * devicePixelRatio < 1;
  context.strokeStyle = "#0ff";
  shown().forEach((entry, side) => {
    context.beginPath();
    context.rect(side * state.wipe * clientWidth, 0, clientWidth, clientHeight);
    context.clip();
    context.clearRect(0, 0, clientWidth, clientHeight);
    context.drawImage(picture(entry), left, top, width * zoom, height * zoom);
    for (const pixel of state.fireflies ? entry.fireflies : []) {
      context.beginPath();
      context.arc(left + (pixel % width + 0.5) * zoom, top + (Math.floor(pixel / width) + 0.5) * zoom, zoom + 3, 0, 2 * Math.PI);
      context.stroke();
    }
  });
}

function drawReadout() {
  if (!state.pixel) return;
  const [x, y] = state.pixel, pixel = y * scene().width + x;
  // Nine digits identify a float32 exactly.
  const triple = (values) => (values ? [...values.subarray(3 * pixel, 3 * pixel + 3)].map((v) => v.toExponential(8)).join(" ") : "none");
  const single = (mode, values) => magnitude(mode, values, pixel)?.toPrecision(3) ?? "none";
  const blocks = shown().filter((entry) => entry !== referenceEntry()).map(({ sampler, values }) =>
    `${sampler}\nRGB ${triple(values.image)}\nvar ${triple(values.variance)}\ngain ${single("gain", values)}, error ${single("error", values)}`);
  $("position").textContent = `Pixel ${x}, ${y}`;
  $("readout").textContent = [...blocks, `${REFERENCE}\nRGB ${triple(referenceEntry().values.image)}`].join("\n\n");
}

function drawControls() {
  const { levels, leftOut, ranges } = scene(), [left, right] = shown();
  buttons("samplers", names(), names().indexOf(state.sampler), (n) => ({ sampler: names()[n] }));
  buttons("modes", MODES.map((mode) => (mode === "variance" ? data.metric : mode)), MODES.indexOf(state.mode), (n) => ({ mode: MODES[n] }));
  buttons("levels", levels.map(({ level }) => level || "equal time"), state.level, (level) => ({ level }));
  $("rival").replaceChildren(new Option("nothing", ""), ...names().map((name) => new Option(name, name)));
  $("rival").value = state.rival;
  $("exposure").value = state.exposure;
  $("stops").textContent = `${state.exposure} stops`;
  $("fireflies").checked = state.fireflies;
  $("left-out").textContent = leftOut.length ? `Left out to keep this page small: ${leftOut.join(", ")}.` : "";
  const label = (entry) => (entry.spp ? `${entry.sampler}, ${entry.spp} spp, gain ${entry.gainText}` : entry.sampler);
  $("left-label").textContent = label(left);
  $("right-label").textContent = right ? label(right) : "";
  $("right-label").hidden = $("divider").hidden = !right;
  $("divider").style.left = `${100 * state.wipe}%`;
  $("legend").style.visibility = state.mode === "image" ? "hidden" : "visible";
  const ends = (ranges[state.mode] ?? [0, 0]).map((power) => (state.mode === "gain" ? `${2 ** power}×` : `1e${power}`));
  [$("low").textContent, $("high").textContent, $("meaning").textContent] = [...ends, MEANINGS[state.mode]];
  const bar = new ImageData(Uint8ClampedArray.from(ramp().flatMap((color) => [...color, 255])), 256);
  $("bar").getContext("2d").putImageData(bar, 0, 0);
}

let latest = 0;
async function update(changes = {}) {
  Object.assign(state, changes);
  state.level = clamp(state.level, 0, scene().levels.length - 1);
  state.exposure = clamp(state.exposure, +$("exposure").min, +$("exposure").max);
  if (!names().includes(state.sampler)) state.sampler = names()[0];
  if (!names().includes(state.rival)) state.rival = "";
  const ticket = ++latest;
  document.body.ariaBusy = true;
  await Promise.all([referenceEntry(), ...shown()].map(load));
  if (ticket !== latest) return;
  drawControls();
  drawImages();
  drawReadout();
  document.body.ariaBusy = false;
}

// Input

function fitted() {
  const { clientWidth, clientHeight } = $("view"), { width, height } = scene();
  const most = Math.min(clientWidth / width, clientHeight / height), zoom = most > 1 ? Math.floor(most) : most;
  return { zoom, left: Math.round((clientWidth - zoom * width) / 2), top: Math.round((clientHeight - zoom * height) / 2) };
}

const neighbour = (step) => names().at((names().indexOf(state.sampler) + step) % names().length);
const KEYS = {
  arrowright: () => ({ sampler: neighbour(1) }),
  arrowleft: () => ({ sampler: neighbour(-1) }),
  "[": () => ({ level: state.level - 1 }),
  "]": () => ({ level: state.level + 1 }),
  "-": () => ({ exposure: state.exposure - 0.5 }),
  "+": () => ({ exposure: state.exposure + 0.5 }),
  "=": () => ({ exposure: state.exposure + 0.5 }),
  w: () => ({ rival: state.rival ? "" : neighbour(1) }),
  f: () => ({ fireflies: !state.fireflies }),
  r: fitted,
  0: () => ({ sampler: REFERENCE }),
};
for (const mode of MODES) KEYS[mode[0]] = () => ({ mode });
for (let n = 1; n <= 9; n++) KEYS[n] = () => ({ sampler: names()[n - 1] ?? state.sampler });
onKeys(KEYS);

$("view").addEventListener("wheel", (event) => {
  event.preventDefault();
  const zoom = clamp(state.zoom * 2 ** -clamp(event.deltaY / 200, -1, 1), fitted().zoom / 2, Math.max(128, fitted().zoom));
  const factor = zoom / state.zoom, { offsetX: x, offsetY: y } = event;
  update({ zoom, left: x - (x - state.left) * factor, top: y - (y - state.top) * factor });
}, { passive: false });

for (const id of ["view", "divider"]) $(id).onpointerdown = (event) => $(id).setPointerCapture(event.pointerId);
$("view").onpointermove = (event) => {
  if (event.buttons) return update({ left: state.left + event.movementX, top: state.top + event.movementY });
  const x = Math.floor((event.offsetX - state.left) / state.zoom), y = Math.floor((event.offsetY - state.top) / state.zoom);
  if (x < 0 || y < 0 || x >= scene().width || y >= scene().height) return;
  state.pixel = [x, y];
  if (document.body.ariaBusy === "false") drawReadout();
};
$("divider").onpointermove = (event) => {
  const { left, width } = $("view").getBoundingClientRect();
  if (event.buttons) update({ wipe: clamp((event.clientX - left) / width, 0, 1) });
};
$("reset").onclick = () => update(fitted());
$("rival").onchange = (event) => update({ rival: event.target.value });
$("fireflies").onchange = (event) => update({ fireflies: event.target.checked });
$("exposure").oninput = (event) => update({ exposure: +event.target.value });
$("scene").onchange = (event) => {
  state.scene = event.target.selectedIndex;
  update({ ...fitted(), pixel: null });
};
addEventListener("resize", () => update(fitted()));

$("scene").append(...data.scenes.map(({ name }) => new Option(name)));
$("scene-choice").hidden = data.scenes.length === 1;
Object.assign($("exposure"), { min: data.exposure - 10, max: data.exposure + 10 });
update(fitted());
