// What is on show: a probed pixel, a sampler and a count.
const names = [...samplers.keys()], counts = [...new Set(data.draws.map((draw) => draw.count))].sort((a, b) => a - b);
const drawOf = (sampler, count) => data.draws.find((draw) => draw.sampler === sampler && draw.count === count);
const colorOf = (sampler) => samplers.get(sampler).color;

const [pictures, curves, means] = await Promise.all([inflate(data.pictures), unpack(data.curves), unpack(data.means)]);
await Promise.all(data.draws.map(async (draw) => Object.assign(draw, { points: await inflate(draw.points), estimates: await unpack(draw.estimates) })));

function nearest(x, y) {
  const distances = data.pixels.map(([column, row]) => (column - x) ** 2 + (row - y) ** 2);
  return distances.indexOf(Math.min(...distances));
}

/** `pin` is the place of the pixel that is held, and `pixel` the number of the one on show. */
const OPENING = { map: 0, sampler: data.sampler, spp: counts.includes(data.spp) ? data.spp : counts.at(-1), pin: null };
const state = { ...OPENING, pixel: nearest(...data.start) };
