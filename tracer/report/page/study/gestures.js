// Mouse, pen and fingers on the stage.
const TAP_SLACK = 6, WHEEL_PER_DOUBLING = 240, WHEEL_UNITS = [1, 30, 300];
const pointers = new Map();
let gesture = null;

function onStage({ clientX, clientY }) {
  const { left, top } = $("stage").getBoundingClientRect();
  return [clientX - left, clientY - top];
}

const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** The middle of the fingers, and how far apart they are. */
function grasp() {
  const [a, b = a] = pointers.values();
  return { middle: [(a[0] + b[0]) / 2, (a[1] + b[1]) / 2], span: distance(a, b) || 1 };
}

$("stage").addEventListener("pointerdown", (event) => {
  if (event.button) return;
  $("stage").setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, onStage(event));
  const wipes = event.target.closest("#divider");
  gesture = { kind: pointers.size > 1 ? "move" : wipes ? "wipe" : "tap", start: onStage(event), divider: placement().divider };
});

$("stage").addEventListener("pointermove", (event) => {
  const point = onStage(event);
  if (!pointers.has(event.pointerId)) return update({ pointed: pixelAt(point) });
  if (gesture.kind === "wipe") {
    const { seenLeft, seenWidth } = placement();
    return update({ wipe: (gesture.divider + point[0] - gesture.start[0] - seenLeft) / seenWidth });
  }
  if (gesture.kind === "tap" && distance(point, gesture.start) < TAP_SLACK) return;
  gesture.kind = "move";
  const before = grasp();
  pointers.set(event.pointerId, point);
  const after = grasp();
  update(moved(after.span / before.span, before.middle, after.middle));
});

$("stage").addEventListener("pointerup", (event) => {
  if (!pointers.delete(event.pointerId) || gesture.kind !== "tap") return;
  const pixel = pixelAt(gesture.start);
  update({ pin: String(pixel) === String(state.pin) ? null : pixel });
});
$("stage").addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
$("stage").addEventListener("pointerleave", () => update({ pointed: null }));

// Two fingers belong to the picture, even where one would scroll the page.
for (const type of ["touchstart", "touchmove"]) {
  $("stage").addEventListener(type, (event) => event.touches.length > 1 && event.cancelable && event.preventDefault(), { passive: false });
}

$("stage").addEventListener("wheel", (event) => {
  event.preventDefault();
  // A trackpad's pinch comes as a wheel with Ctrl, in far smaller steps.
  const turn = event.deltaY * WHEEL_UNITS[event.deltaMode] * (event.ctrlKey ? 3 : 1);
  update(moved(2 ** -clamp(turn / WHEEL_PER_DOUBLING, -1, 1), onStage(event)));
  update({ pointed: pixelAt(onStage(event)) });
}, { passive: false });
