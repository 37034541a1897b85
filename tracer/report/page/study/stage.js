// The picture: one or two entries, their tags, the divider and the pin.
const NARROWEST_TAGGED = 64, GRIP_ROOM = 22;

/** An image and its error are of one replicate, and the other maps are of all. */
const showsOneReplicate = () => ["image", "error"].includes(state.show);
const firefliesOf = (entry) => (showsOneReplicate() ? entry.ownFireflies : entry.fireflies) ?? [];

function drawRings(context, entry, { left, top, scale }) {
  const rings = new Path2D(), radius = 0.75 * scale + 4;
  for (const pixel of firefliesOf(entry)) {
    const x = left + (pixel % scene().width + 0.5) * scale, y = top + (Math.floor(pixel / scene().width) + 0.5) * scale;
    rings.moveTo(x + radius, y);
    rings.arc(x, y, radius, 0, 2 * Math.PI);
  }
  for (const [strokeStyle, lineWidth] of [["#000a", 3.5], ["#0ff", 1.5]]) Object.assign(context, { strokeStyle, lineWidth }).stroke(rings);
}

function tagOf(entry) {
  const count = firefliesOf(entry).length;
  const rings = `${count} ${count === 1 ? "firefly" : "fireflies"} in ${showsOneReplicate() ? "this replicate" : "all replicates"}`;
  return element("div", { class: "tag" }, element("strong", {}, shortName(entry.sampler)), entry.caption && element("span", {}, data.scenes.length > 1 && `${state.scene} · `, entry.caption),
    state.fireflies && entry.fireflies && !absenceOf(entry, state.show) ? element("span", {}, rings) : null);
}

function drawSide(holder, entry, [from, to], place, context) {
  const absence = absenceOf(entry, state.show);
  const seen = Math.min(to, place.seenLeft + place.seenWidth) - Math.max(from, place.seenLeft);
  Object.assign(holder.style, { left: `${from}px`, width: `${to - from}px` });
  holder.classList.toggle("empty", Boolean(absence));
  holder.classList.toggle("narrow", seen < Math.min(NARROWEST_TAGGED, place.seenWidth / 4));
  fill(holder, tagOf(entry), absence && element("p", { class: "absence" }, absence));
  if (absence) return;
  context.save();
  context.beginPath();
  context.rect(from, 0, to - from, $("stage").clientHeight);
  context.clip();
  context.drawImage(pictureOf(entry), place.left, place.top, place.width, place.height);
  if (state.fireflies) drawRings(context, entry, place);
  context.restore();
}

function drawMarker({ left, top, scale }) {
  $("marker").hidden = !state.pin;
  if (!state.pin) return;
  const [x, y] = state.pin, side = `${Math.max(scale + 6, 13)}px`;
  Object.assign($("marker").style, { left: `${left + (x + 0.5) * scale}px`, top: `${top + (y + 0.5) * scale}px`, width: side, height: side });
}

const drawStage = whenChanged(() => [{ ...state, pointed: null }, stageMiddle(), devicePixelRatio], () => {
  const context = contextOf($("view")), place = placement(), [left, right] = shownEntries(), { clientWidth } = $("stage");
  Object.assign(context, { imageSmoothingEnabled: place.scale * devicePixelRatio < 1, imageSmoothingQuality: "high" });
  drawSide($("left"), left, [0, right ? place.divider : clientWidth], place, context);
  if (right) drawSide($("right"), right, [place.divider, clientWidth], place, context);
  $("right").hidden = $("divider").hidden = !right;
  $("divider").style.left = `${place.divider}px`;
  // At the very edge the grip stays inside, so that the divider can be brought back.
  $("divider").style.setProperty("--inward", `${clamp(place.divider, GRIP_ROOM, clientWidth - GRIP_ROOM) - place.divider}px`);
  $("stage").classList.toggle("zoomed", state.zoom > 1);
  $("magnification").textContent = `${Math.round(100 * place.scale)}%`;
  drawMarker(place);
});
