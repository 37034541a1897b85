// The plots of the scene on show. A point is its count, value, the ends of its interval, and whether that can be trusted.
const LABEL_HEIGHT = 14, FEW_CURVES = 5, LETTER_WIDTH = 6.5;

/** Heights as near to those wanted as they can be without labels touching. */
function spreadOut(wanted, top, bottom) {
  const order = [...wanted.keys()].sort((a, b) => wanted[a] - wanted[b]), heights = [];
  order.forEach((n, place) => { heights[n] = Math.max(wanted[n], place ? heights[order[place - 1]] + LABEL_HEIGHT : top); });
  order.reverse().forEach((n, place) => { heights[n] = Math.min(heights[n], place ? heights[order[place - 1]] - LABEL_HEIGHT : bottom); });
  return heights;
}

function curveShape(curve, { x, y }, label, isCrowded) {
  const { sampler, points, rungs } = curve, isChosen = sampler === state.sampler, isOwn = samplers.get(sampler).role === "yours";
  const standsOut = isChosen || sampler === state.against || !isCrowded;
  const trace = (own, part) => own.map((point) => `${x(point[0]).toFixed(1)},${y(point[part] ?? point[1]).toFixed(1)}`).join(" ");
  const marked = points.filter(([count]) => !rungs || rungs.includes(count)), asDots = Boolean(rungs) && marked.length === points.length;
  const [lastCount, lastValue] = points.at(-1);
  const classes = ["curve", isChosen && "chosen", !standsOut && !isOwn && "faint", curve.note && "stand-in"].filter(Boolean).join(" ");
  return shape("g", { class: classes, style: `--color: ${samplers.get(sampler).color}` },
    standsOut && !asDots && shape("polygon", { class: "band", points: `${trace(points, 2)} ${trace([...points].reverse(), 3)}` }),
    !asDots && shape("polyline", { class: "line", points: trace(points, 1) }),
    asDots && marked.map((point) => shape("polyline", { class: "whisker", points: `${trace([point], 2)} ${trace([point], 3)}` })),
    marked.map(([count, value, , , isReliable]) => shape("circle", { cx: x(count), cy: y(value), r: isChosen ? 4 : 2.4, class: !isReliable && "doubtful" })),
    shape("polyline", { class: "leader", points: `${x(lastCount) + 6},${y(lastValue)} ${label.x - 12},${label.y} ${label.x - 8},${label.y}` }),
    shape("circle", { cx: label.x - 7, cy: label.y, r: 2.4 }),
    shape("text", { x: label.x, y: label.y + 4 }, label.text));
}

function tipOf(panel, curve, [count, value, low, high, isReliable]) {
  return [
    samplerLabel(curve.sampler, curve.sampler),
    element("div", {}, `${figure(value)}${panel.unit}${isReliable ? "" : "*"}${curve.note} at ${panel.acrossBlur ? `a blur of ${count} pixels` : `${count} spp`}`),
    low < high && element("div", { class: "note" }, `95% interval ${figure(low)} to ${figure(high)}`),
    curve.slope && element("div", { class: "note" }, `Fitted slope ${curve.slope}`),
  ];
}

/** Pointing shows the nearest value, and a click chooses its sampler and count. */
function respond(holder, plot, panel, { x, y }, labels, groups) {
  const tip = holder.appendChild(element("div", { class: "tip", hidden: "" })), ring = plot.appendChild(shape("circle", { class: "pointed", r: 0 }));
  function nearest({ clientX, clientY }) {
    const corner = plot.getBoundingClientRect(), place = [clientX - corner.left, clientY - corner.top];
    let best = { gap: Infinity };
    panel.curves.forEach((curve, n) => {
      const isLabel = place[0] > labels[n].x - 12;
      for (const point of isLabel ? [curve.points.find(([count]) => count === state.spp) ?? curve.points.at(-1)] : curve.points) {
        const gap = isLabel ? Math.abs(labels[n].y - place[1]) : distance(place, [x(point[0]), y(point[1])]);
        if (gap < best.gap) best = { gap, curve, point, n };
      }
    });
    return best;
  }
  holder.showValue = plot.onpointermove = (event) => {
    const { curve, point, n } = nearest(event), [across, down] = [x(point[0]), y(point[1])];
    groups.forEach((group, other) => group.classList.toggle("hovered", other === n));
    furnished(ring, { cx: across, cy: down, r: 7 }, []);
    fill(tip, tipOf(panel, curve, point));
    tip.hidden = false;
    const left = across > holder.clientWidth / 3 ? across - tip.offsetWidth - 14 : across + 14;
    Object.assign(tip.style, { left: `${clamp(left, 0, holder.clientWidth - tip.offsetWidth)}px`, top: `${Math.max(down - tip.offsetHeight + 8, 0)}px` });
  };
  plot.onpointerleave = () => {
    tip.hidden = true;
    ring.setAttribute("r", 0);
    for (const group of groups) group.classList.remove("hovered");
  };
  plot.onclick = async (event) => {
    const { curve, point: [count] } = nearest(event), before = holder.getBoundingClientRect().top;
    await update({ sampler: curve.sampler, spp: !panel.acrossBlur && levels.includes(count) ? count : state.spp });
    // Another count's verdict can be longer, which must not move the plot from under the finger.
    scrollBy(0, holder.getBoundingClientRect().top - before);
    holder.showValue(event);
  };
}

function drawPlot(holder, panel) {
  const width = holder.clientWidth, isNarrow = width < 480, { curves } = panel;
  const texts = curves.map(({ sampler, note }) => (isNarrow ? samplers.get(sampler).shortest : shortName(sampler) + note));
  const height = Math.max(clamp(0.56 * width, 260, Math.max(innerHeight - 220, 260)), LABEL_HEIGHT * curves.length + 60);
  const labelWidth = Math.min(LETTER_WIDTH * Math.max(...texts.map((text) => text.length)) + 30, 0.45 * width);
  const box = { left: 48, right: width - labelWidth, top: 10, bottom: height - 40 }, scales = scalesOf(panel, box);
  const labels = spreadOut(curves.map(({ points }) => scales.y(points.at(-1)[1])), box.top, box.bottom).map((y, n) => ({ x: box.right + 26, y, text: texts[n] }));
  const groups = curves.map((curve, n) => curveShape(curve, scales, labels[n], curves.length > FEW_CURVES));
  const prominence = (group) => group.classList.contains("chosen") - group.classList.contains("faint");
  const plot = shape("svg", { width, height, role: "img", "aria-label": `${panel.title}. The table below has the values.` },
    axesOf(panel, box, scales), [...groups].sort((a, b) => prominence(a) - prominence(b)));
  fill(holder, element("figcaption", {}, panel.title, element("span", {}, ` · ${panel.direction}`)), plot);
  respond(holder, plot, panel, scales, labels, groups);
}

const drawCurves = whenChanged(() => [state.scene, state.spp, state.sampler, state.against, $("curves").clientWidth], () => {
  const panels = scene().panels.filter(({ level = state.spp }) => level === state.spp);
  $("curves-title").textContent = `Convergence on ${state.scene}`;
  $("curves-note").textContent = scene().panelNote;
  if ($("curves").children.length !== panels.length) fill($("curves"), panels.map(() => element("figure")));
  panels.forEach((panel, n) => drawPlot($("curves").children[n], panel));
});
