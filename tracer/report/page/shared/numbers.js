// Numbers: unpacking those of `packing.py`, and writing them for people.

async function inflate(text) {
  const characters = atob(text), compressed = new Uint8Array(characters.length);
  for (let n = 0; n < compressed.length; n++) compressed[n] = characters.charCodeAt(n);
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

async function unpack(text) {
  const planes = await inflate(text), bytes = new Uint8Array(planes.length), count = planes.length / 4;
  for (let plane = 0; plane < 4; plane++) for (let n = 0; n < count; n++) bytes[4 * n + plane] = planes[plane * count + n];
  return new Float32Array(bytes.buffer);
}

/** The codes of `packed_digits`, channel after channel. */
async function unpackCodes(text, channels) {
  const planes = await inflate(text), count = planes.length / 2, pixels = count / channels, codes = new Uint16Array(count);
  for (let n = 0; n < count; n++) {
    const folded = planes[n] | planes[count + n] << 8;
    codes[n] = (folded >> 1 ^ -(folded & 1)) + (n % pixels ? codes[n - 1] : 0);
  }
  for (let n = pixels; n < count; n++) codes[n] += codes[n - pixels];
  return codes;
}

const LEAST_EXPONENT = -24;
function decoded(code) {
  const signed = code << 16 >> 16, steps = Math.abs(signed) - 1;
  return signed && Math.sign(signed) * (100 + steps % 900) * 10 ** (Math.floor(steps / 900) + LEAST_EXPONENT - 2);
}

/** Three significant digits. */
function figure(value) {
  if (!Number.isFinite(value)) return "–";
  const rounded = Number(value.toPrecision(3)), size = Math.abs(rounded);
  if (size >= 1e5 || (size > 0 && size < 1e-4)) return rounded.toExponential(2).replace("+", "").replaceAll("-", "−");
  return (size >= 100 || size === 0 ? String(rounded) : rounded.toPrecision(3)).replace("-", "−");
}

const powerOfTen = (exponent) => (exponent === 0 ? "1" : `10${[...String(exponent)].map((digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[digit] ?? "⁻").join("")}`);
