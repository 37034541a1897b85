// From an entry's packed layers to pictures.
const KEPT_PICTURES = 6;

/** Why there is no such picture of this entry, if there is none. */
const absenceOf = (entry, mode) => entry.absence ?? entry.missing[mode];

async function load(entry, modes) {
  entry.codes ??= {};
  entry.loading ??= {};
  await Promise.all(modes.filter((mode) => !absenceOf(entry, mode)).map(async (mode) => {
    entry.codes[mode] = await (entry.loading[mode] ??= unpackCodes(entry.layers[mode], mode === "image" ? 3 : 1));
  }));
}

const valueAt = (entry, mode, [x, y], channel = 0) => decoded(entry.codes[mode][(channel * scene().height + y) * scene().width + x]);
const encodeSrgb = (x) => 255 * (x <= 0.0031308 ? 12.92 * x : 1.055 * x ** (1 / 2.4) - 0.055);
const rampOf = (mode) => data.ramps[mode === "gain" ? "gain" : "magnitude"];

/** For every code, its 8-bit level or its place on the ramp. */
function levelsOf(mode) {
  const [low, high] = scene().ranges[mode] ?? [], logarithm = mode === "gain" ? Math.log2 : Math.log10, brightness = 2 ** state.exposure;
  const level = mode === "image" ? (value) => encodeSrgb(value * brightness) : (value) => 255 * (logarithm(Math.max(value, 0)) - low) / (high - low);
  return new Uint8ClampedArray(1 << 16).map((_, code) => level(decoded(code)));
}

function paint(entry, mode) {
  const { width, height } = scene(), count = width * height, image = new ImageData(width, height);
  const codes = entry.codes[mode], table = levelsOf(mode), ramp = rampOf(mode), bytes = image.data.fill(255);
  for (let pixel = 0; pixel < count; pixel++) {
    for (let channel = 0; channel < 3; channel++) {
      bytes[4 * pixel + channel] = mode === "image" ? table[codes[channel * count + pixel]] : ramp[table[codes[pixel]]][channel];
    }
  }
  const canvas = element("canvas", { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

const pictures = new Map();
function pictureOf(entry) {
  const key = JSON.stringify([state.scene, entry.sampler, entry.level, state.show, state.exposure]);
  const picture = pictures.get(key) ?? paint(entry, state.show);
  pictures.delete(key);
  pictures.set(key, picture);
  if (pictures.size > KEPT_PICTURES) pictures.delete(pictures.keys().next().value);
  return picture;
}
