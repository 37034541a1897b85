// The frame of a plot: its scales, ticks and grid.

/** Round values between two positive ones: as many as read well, however near or far apart those are. */
function logarithmicTicks(low, high) {
  const decades = wholeNumbers(Math.floor(Math.log10(low)), Math.ceil(Math.log10(high))), span = Math.log10(high / low);
  const digits = span > 3 ? [1] : span > 0.9 ? [1, 2, 5] : span > 0.45 ? [1, 1.5, 2, 3, 5, 7] : [1, 1.2, 1.4, 1.6, 2, 2.5, 3, 4, 5, 6, 7, 8, 9];
  const label = (digit, power) => (low >= 0.005 && high < 1e4 ? String(Number((digit * 10 ** power).toPrecision(2))) : `${digit === 1 ? "" : `${digit}×`}${powerOfTen(power)}`);
  return decades.filter((power) => span < 9 || power % 2 === 0)
    .flatMap((power) => digits.map((digit) => [digit * 10 ** power, label(digit, power)])).filter(([value]) => value >= low && value <= high);
}

/** `box` has the edges of the plot proper. */
function scalesOf(panel, box) {
  const points = panel.curves.flatMap((curve) => curve.points), extreme = (pick, values) => values.reduce((a, b) => pick(a, b));
  // A blur can be 0 wide, which a logarithm has no place for.
  const warp = panel.acrossBlur ? (width) => Math.log2(width || 0.25) : Math.log2;
  const [first, last] = [Math.min, Math.max].map((pick) => warp(extreme(pick, points.map(([count]) => count))));
  const least = extreme(Math.min, points.map(([, value, low]) => Math.max(low ?? value, value / 2)));
  const most = extreme(Math.max, points.map(([, value, , high]) => Math.min(high ?? value, value * 2)));
  const room = Math.max((most / least) ** 0.04, Math.sqrt(1.6 * least / most)), low = least / room, high = most * room;
  return {
    low, high,
    x: (count) => box.left + 14 + (warp(count) - first) / (last - first || 1) * (box.right - box.left - 22),
    y: (value) => box.bottom - clamp(Math.log(value / low) / Math.log(high / low), 0, 1) * (box.bottom - box.top),
  };
}

/** Ideal slopes, in the corner that falling curves leave free. */
function guidesOf(panel, box, { x, low, high }) {
  const fall = (box.bottom - box.top) / Math.log2(high / low) / (x(2) - x(1)), steepest = -Math.min(...panel.guides) * fall;
  const run = Math.min(0.45 * (box.right - box.left), 56 / steepest), left = box.left + 18, top = box.bottom - 14 - run * steepest;
  return panel.guides.flatMap((slope) => [
    shape("line", { class: "guide", x1: left, y1: top, x2: left + run, y2: top - slope * fall * run }),
    shape("text", { x: left + run + 4, y: top - slope * fall * run + 4 }, `slope −${-slope}`),
  ]);
}

function axesOf(panel, box, scales) {
  const { x, y, low, high } = scales, { left, right, top, bottom } = box;
  const counts = [];
  for (const count of panel.ticks) if (!counts.length || x(count) - x(counts.at(-1)) > 26) counts.push(count);
  return [
    !panel.acrossBlur && state.spp > 0 && shape("rect", { class: "on-show", x: x(state.spp) - 8, y: top, width: 16, height: bottom - top }),
    ...logarithmicTicks(low, high).flatMap(([value, label]) => [
      shape("line", { class: "gridline", x1: left, x2: right, y1: y(value), y2: y(value) }),
      shape("text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, label + panel.unit),
    ]),
    shape("line", { class: "axis", x1: left, x2: right, y1: bottom, y2: bottom }),
    ...counts.flatMap((count) => [
      shape("line", { class: "axis", x1: x(count), x2: x(count), y1: bottom, y2: bottom + 4 }),
      shape("text", { x: x(count), y: bottom + 17, "text-anchor": "middle" }, count),
    ]),
    shape("text", { x: (left + right) / 2, y: bottom + 34, "text-anchor": "middle" }, panel.acrossBlur ? "width of the blur, in pixels" : "samples per pixel"),
    ...guidesOf(panel, box, scales),
  ];
}
